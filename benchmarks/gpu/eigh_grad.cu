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
  // The work doesn't depend on v being unitary.
  Operand<T> v({count, n, n});
  Operand<T> in({count, n, n});
  Operand<T> out({count, n, n});
  Operand<R> w({count, n});
  Operand<R> change({count, n});
  const std::int64_t of_values = 2 * v.bytes() + w.bytes();
  const std::int64_t of_both = 3 * v.bytes() + 2 * w.bytes();
  const auto time = harness.timer<T>({count, n, n}, "");
  time("eigvalsh_grad", of_values, Floor::copy,
       [&](int turn) { gk::eigvalsh_grad(context, v[turn], change[turn], out[turn]); });
  time("eigvalsh_jvp", of_values, Floor::copy,
       [&](int turn) { gk::eigvalsh_jvp(context, v[turn], in[turn], change[turn]); });
  time("eigh_grad", of_both, Floor::copy, [&](int turn) {
    gk::eigh_grad(context, w[turn], v[turn], change[turn], in[turn], out[turn]);
  });
  time("eigh_jvp", of_both, Floor::copy, [&](int turn) {
    gk::eigh_jvp(context, w[turn], v[turn], in[turn], change[turn], out[turn]);
  });
  time("matrix_function_grad", of_both - w.bytes(), Floor::copy, [&](int turn) {
    gk::matrix_function_grad(context, w[turn], v[turn], in[turn], out[turn], gk::fn::Exp{});
  });
  time("matrix_function", 2 * v.bytes(), Floor::copy,
       [&](int turn) { gk::matrix_function(context, in[turn], out[turn], gk::fn::Exp{}); });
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
