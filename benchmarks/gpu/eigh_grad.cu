#include <algorithm>
#include <complex>
#include <cstdint>

#include "gradkern/cuda.cuh"
#include "harness.cuh"

namespace {

namespace gk = gradkern;
using namespace gpu_benchmark;

template <class T>
void time_batch(Harness& harness, gk::CudaContext& context, std::int64_t count, std::int64_t n) {
  using R = gk::detail::Real<T>;
  const gk::Dims matrices{count, n, n};
  const gk::Dims vectors{count, n};
  const std::int64_t matrix_bytes = count * n * n * std::int64_t{sizeof(T)};
  const std::int64_t vector_bytes = count * n * std::int64_t{sizeof(R)};
  const Case of_values{"eigvalsh_grad", type_name<T>(), matrices, "",
                       2 * matrix_bytes + vector_bytes};
  const Case of_both{"eigh_grad", type_name<T>(), matrices, "",
                     3 * matrix_bytes + 2 * vector_bytes};
  if (!harness.selected(of_values) && !harness.selected(of_both)) return;

  // The work doesn't depend on v being unitary.
  const Rotation<T> v(count * n * n);
  const Rotation<T> dv(count * n * n);
  const Rotation<T> da(count * n * n);
  const Rotation<R> w(count * n);
  const Rotation<R> dw(count * n);
  const auto matrix = [&](T* data) { return gk::TensorView<T>(data, matrices); };
  const auto vector = [&](R* data) { return gk::TensorView<R>(data, vectors); };
  if (harness.selected(of_values)) {
    harness.measure(of_values, [&](int turn) {
      gk::eigvalsh_grad(context, matrix(v[turn]), vector(dw[turn]), matrix(da[turn]));
    });
  }
  if (harness.selected(of_both)) {
    harness.measure(of_both, [&](int turn) {
      gk::eigh_grad(context, vector(w[turn]), matrix(v[turn]), vector(dw[turn]), matrix(dv[turn]),
                    matrix(da[turn]));
    });
  }
}

template <class... Types>
void time_types(Harness& harness) {
  gk::CudaContext context;
  constexpr std::int64_t entries = std::int64_t{1} << 25;
  for (const std::int64_t n : {3, 8, 13, 16, 32, 50, 64, 96, 128, 256, 512}) {
    (time_batch<Types>(harness, context, std::min<std::int64_t>(entries / (n * n), 1 << 20), n),
     ...);
  }
  for (const std::int64_t n : {128, 1024}) (time_batch<Types>(harness, context, 1, n), ...);
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, time_types<float, double, std::complex<float>, std::complex<double>>);
}
