#pragma once

// Each program defines `add_cases`, and this harness has the rest:
//
//     void bench::add_cases() {
//       const gk::Dims shape = {4096, 4096};
//       const Case column_mean("mean", type_name<float>, shape, "axes=0");
//       column_mean.add("gradkern", [=](Run& run) {
//         const auto x = random<float>(shape);
//         auto y = zeros<float>({4096});
//         run.time([&] { gk::mean(context(), x, y, {.axes = {0}}); });
//         run.check(y);
//       });
//       column_mean.add("eigen", ...);  // calls into mean_eigen.cpp, built with -march=native
//       column_mean.add_floor(4096 * 4096 * 4, 4096 * 4);
//     }
//
// peers.py reads the cases from their names, and lists the operations and options that it knows.

#include <algorithm>
#include <complex>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gradkern/gradkern.hpp"
#include "parallel.hpp"

namespace gk = gradkern;

namespace bench {

void add_cases();

/// Has the threads and the instruction set that the command line asks for.
gk::CpuContext& context();

template <class T>
using Array = gk::Tensor<T, gk::CpuContext>;

/// PyTorch's name for the type.
template <class T>
inline constexpr const char* type_name = nullptr;
template <>
inline constexpr const char* type_name<gk::float16> = "float16";
template <>
inline constexpr const char* type_name<gk::bfloat16> = "bfloat16";
template <>
inline constexpr const char* type_name<float> = "float32";
template <>
inline constexpr const char* type_name<double> = "float64";
template <>
inline constexpr const char* type_name<std::complex<float>> = "complex64";
template <>
inline constexpr const char* type_name<std::complex<double>> = "complex128";
template <>
inline constexpr const char* type_name<std::uint8_t> = "uint8";

/// Close to a standard normal, and a function of its arguments alone.
float random_number(std::uint64_t seed, std::int64_t index);

template <class T>
Array<T> zeros(const gk::Dims& shape) {
  Array<T> array(context(), shape);
  std::fill_n(array.data(), array.size(), T{});
  return array;
}

/// The same numbers for every contender that gives the same seed.
template <class T>
Array<T> random(const gk::Dims& shape, std::uint64_t seed = 0) {
  Array<T> array(context(), shape);
  parallel_for(array.size(), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if constexpr (requires(T z) { z.imag(); }) {
        array.data()[i] = T(random_number(seed, 2 * i), random_number(seed, 2 * i + 1));
      } else if constexpr (std::is_integral_v<T>) {
        array.data()[i] = static_cast<T>(std::abs(random_number(seed, i)) * 32);
      } else {
        array.data()[i] = T(random_number(seed, i));
      }
    }
  });
  return array;
}

/// One contender's turn at a case.
class Run {
 public:
  /// Warms up, and records the median time of a call.
  void time(const std::function<void()>& call);

  /// Records a result, which must agree with that of the case's other contenders. It compares
  /// magnitudes, because the signs of eigenvectors are a convention.
  template <class T>
  void check(const Array<T>& result) {
    const std::int64_t step = (result.size() / samples_checked) | 1;  // odd, to visit every column
    for (std::int64_t i = 0; i < result.size(); i += step) {
      magnitudes_.push_back(std::abs(static_cast<std::complex<double>>(result.data()[i])));
    }
  }

  double seconds() const { return seconds_; }
  const std::vector<double>& magnitudes() const { return magnitudes_; }

 private:
  static constexpr std::int64_t samples_checked = 4096;

  double seconds_ = 0;
  std::vector<double> magnitudes_;
};

/// Its benchmarks are named operation/type/shape/options/contender.
class Case {
 public:
  /// `options` looks like "axis=0/reverse" or "axes=2,3". `shape` is that of x, or of a.
  Case(const std::string& operation, const std::string& type, const gk::Dims& shape,
       const std::string& options = "");

  /// `contender` is "gradkern" or "eigen".
  void add(const std::string& contender, const std::function<void(Run&)>& body) const;
  void add_floor(std::int64_t bytes_read, std::int64_t bytes_written,
                 Written written = Written::numbers) const;

 private:
  std::string name_;
};

}  // namespace bench
