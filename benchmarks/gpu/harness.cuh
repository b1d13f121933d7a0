#pragma once

// Times calls on CUDA's default stream and prints a CSV row for each, which peers.py reads.
//
//     program [FILTER...]    runs the cases whose row contains any FILTER

#include <cuda_runtime.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "gradkern/core/dims.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/tensor_view.hpp"

namespace gpu_benchmark {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

/// As NumPy and PyTorch spell it.
template <class T>
constexpr const char* type_name() {
  if (std::is_same_v<T, std::uint8_t>) return "uint8";
  if (std::is_same_v<T, gradkern::float16>) return "float16";
  if (std::is_same_v<T, gradkern::bfloat16>) return "bfloat16";
  if (std::is_same_v<T, float>) return "float32";
  if (std::is_same_v<T, double>) return "float64";
  return std::is_same_v<T, std::complex<float>> ? "complex64" : "complex128";
}

inline std::string join(const gradkern::Dims& dims, char separator) {
  std::string text;
  for (const std::int64_t value : dims) {
    if (!text.empty()) text += separator;
    text += std::to_string(value);
  }
  return text;
}

/// Row-major strides, or with the last two axes swapped in memory.
inline gradkern::Dims strides_of(gradkern::Dims shape, bool transposed) {
  const int last = shape.size() - 1;
  if (transposed) std::swap(shape[last - 1], shape[last]);
  gradkern::Dims strides = gradkern::detail::row_major_strides(shape);
  if (transposed) std::swap(strides[last - 1], strides[last]);
  return strides;
}

/// Uniform in [-2, 2), from a hash of the index.
template <class T>
__global__ void fill_random(T* data, std::size_t count, std::uint64_t seed) {
  const std::size_t threads = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += threads) {
    std::uint64_t bits = (i + seed) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    const float value = static_cast<float>(bits >> 40) * 0x1p-22F - 2;
    data[i] = std::is_integral_v<T> ? T(64 * (value + 2)) : T(value);
  }
}

/// Copies of a random tensor, used in turn so that each has left the L2 cache when its turn comes.
template <class T>
class Rotation {
 public:
  explicit Rotation(std::int64_t count) {
    // Five times an H100's L2. The cap leaves tensors of a few kilobytes in the cache.
    constexpr std::size_t cycle_bytes = std::size_t{256} << 20;
    constexpr std::size_t most_copies = 4096;
    constexpr std::size_t alignment = 512;
    const std::size_t bytes =
        (static_cast<std::size_t>(count) * sizeof(T) / alignment + 1) * alignment;
    pitch_ = bytes / sizeof(T);
    copies_ = std::min(cycle_bytes / bytes + 2, most_copies);
    void* data = nullptr;
    check(cudaMalloc(&data, copies_ * bytes));
    data_.reset(static_cast<T*>(data));
    using Part =
        std::conditional_t<gradkern::detail::ComplexFormat<T>, gradkern::detail::Real<T>, T>;
    fill_random<<<2048, 256>>>(static_cast<Part*>(data), copies_ * bytes / sizeof(Part),
                               reinterpret_cast<std::uintptr_t>(data));
    check(cudaGetLastError());
  }

  T* operator[](int turn) const {
    return data_.get() + static_cast<std::size_t>(turn) % copies_ * pitch_;
  }

 private:
  std::unique_ptr<T, decltype(&cudaFree)> data_{nullptr, &cudaFree};
  std::size_t pitch_;
  std::size_t copies_;
};

/// A Rotation with a shape. It takes no memory until a case that uses it is run.
template <class T>
class Operand {
 public:
  explicit Operand(const gradkern::Dims& shape, bool transposed = false)
      : shape_(shape), strides_(strides_of(shape, transposed)) {}

  std::int64_t bytes() const { return count() * std::int64_t{sizeof(T)}; }

  gradkern::TensorView<T> operator[](int turn) {
    if (!copies_) copies_.emplace(count());
    return {(*copies_)[turn], shape_, strides_};
  }

 private:
  std::int64_t count() const { return gradkern::detail::element_count(shape_); }

  gradkern::Dims shape_;
  gradkern::Dims strides_;
  std::optional<Rotation<T>> copies_;
};

/// Which measured bandwidth bounds a case: copy if it mostly reads, fill if it mostly writes.
enum class Floor { copy, fill };

struct Case {
  std::string operation;
  std::string type;
  gradkern::Dims shape;
  /// "key=value", separated by spaces; a list is "0:2". peers.py names the keys that it knows.
  std::string options;
  /// Each input read once and each output written once.
  std::int64_t bytes;
  Floor floor = Floor::copy;

  std::string label() const {
    return operation + ',' + type + ',' + join(shape, 'x') + ',' + options;
  }
};

/// Keeps the device busy while the host queues a sample's calls, so that none waits for its launch.
static __global__ void hold_stream(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

class Harness {
 public:
  /// Receives a turn for its Rotations.
  using Call = std::function<void(int)>;

  explicit Harness(std::vector<std::string> filters) : filters_(std::move(filters)) {
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    constexpr std::size_t bytes = std::size_t{512} << 20;
    const Rotation<std::uint8_t> from(bytes);
    const Rotation<std::uint8_t> to(bytes);
    copy_rate_ = 2 * bytes / microseconds([&](int turn) {
                   check(cudaMemcpyAsync(to[turn], from[turn], bytes, cudaMemcpyDeviceToDevice));
                 });
    fill_rate_ =
        bytes / microseconds([&](int turn) { check(cudaMemsetAsync(to[turn], 1, bytes)); });
    std::printf("# %s: copy %.0f GB/s, fill %.0f GB/s\n", device.name, copy_rate_ / 1e3,
                fill_rate_ / 1e3);
    std::puts("operation,type,shape,options,microseconds,floor,percent_of_floor");
  }

  /// Returns `time(operation, bytes, floor, call)`, which measures that case if it is selected.
  template <class T>
  auto timer(const gradkern::Dims& shape, std::string options, bool transposed = false) {
    if (transposed) options += " transposed=1";
    return [=, this](const char* operation, std::int64_t bytes, Floor floor, const Call& call) {
      const Case test{operation, type_name<T>(), shape, options, bytes, floor};
      if (selected(test)) measure(test, call);
    };
  }

  /// Ask before allocating a case's Rotations.
  bool selected(const Case& test) const {
    const std::string label = test.label();
    return filters_.empty() || std::any_of(filters_.begin(), filters_.end(), [&](auto& filter) {
             return label.find(filter) != std::string::npos;
           });
  }

  /// Prints the case's row, and returns its time in microseconds.
  double measure(const Case& test, const Call& call) {
    const double time = microseconds(call);
    const bool copy = test.floor == Floor::copy;
    std::printf("%s,%.2f,%s,%.1f\n", test.label().c_str(), time, copy ? "copy" : "fill",
                100 * static_cast<double>(test.bytes) / time / (copy ? copy_rate_ : fill_rate_));
    std::fflush(stdout);
    return time;
  }

  /// The median time of one call. Slow calls get fewer samples.
  double microseconds(const Call& call) {
    constexpr double sample_time = 1000;  // makes the events' own two microseconds negligible
    constexpr double total_time = 30000;
    call(turn_++);  // loads the kernels, and allocates the Operands and the workspace
    const double estimate = sample(call, 1);
    const int calls = static_cast<int>(std::clamp(sample_time / estimate, 1.0, 32.0));
    std::vector<double> times(
        static_cast<std::size_t>(std::clamp(total_time / estimate, 1.0, 7.0)));
    for (double& time : times) time = sample(call, calls);
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }

 private:
  struct Event {
    cudaEvent_t handle = nullptr;
    Event() { check(cudaEventCreate(&handle)); }
    Event(const Event&) = delete;
    ~Event() { cudaEventDestroy(handle); }
  };

  double sample(const Call& call, int calls) {
    constexpr long long cycles_to_queue_a_call = 50000;  // 25 microseconds at 2 GHz
    hold_stream<<<1, 1>>>((calls + 1) * cycles_to_queue_a_call);
    check(cudaEventRecord(start_.handle));
    for (int i = 0; i < calls; ++i) call(turn_++);
    check(cudaEventRecord(stop_.handle));
    check(cudaEventSynchronize(stop_.handle));
    check(cudaGetLastError());
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.handle, stop_.handle));
    return 1e3 * milliseconds / calls;
  }

  std::vector<std::string> filters_;
  Event start_;
  Event stop_;
  int turn_ = 0;
  // Bytes per microsecond.
  double copy_rate_;
  double fill_rate_;
};

/// The body of a program's `main`.
inline int run(int argc, char** argv, const std::function<void(Harness&)>& cases) {
  try {
    Harness harness({argv + 1, argv + argc});
    cases(harness);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}

}  // namespace gpu_benchmark
