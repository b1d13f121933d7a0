// Our side, through the public interface. KERNELS names one of the templates below.

#include "gradkern/gradkern.hpp"

#include <complex>
#include <cstdint>
#include <cstdio>
#include <exception>

#include "call.hpp"

namespace gk = gradkern;

namespace bench {

template <class T>
gk::TensorView<T> view(const Call& call, int index) {
  const Array& array = call.arrays[index];
  return {static_cast<T*>(array.data), array.shape, array.strides};
}

template <class T>
double logcumsumexp(gk::CpuContext& context, const Call& call) {
  const auto x = view<T>(call, 0), y = view<T>(call, 1);
  const auto dy = view<T>(call, 2), dx = view<T>(call, 3);
  const gk::LogcumsumexpOptions options{.axis = call.options[0], .reverse = call.options[1] != 0};
  if (call.is("logcumsumexp_jvp")) {
    return call.time([&] { gk::logcumsumexp_jvp(context, x, dy, y, options); });
  }
  const bool forward = !call.is("logcumsumexp_grad"), backward = !call.is("logcumsumexp");
  return call.time([&] {
    if (forward) gk::logcumsumexp(context, x, y, options);
    if (backward) gk::logcumsumexp_grad(context, x, dy, dx, options);
  });
}

template <class T>
double mean(gk::CpuContext& context, const Call& call) {
  const auto x = view<T>(call, 0), y = view<T>(call, 1);
  const gk::MeanOptions options{.axes = call.options};
  if (call.is("mean")) return call.time([&] { gk::mean(context, x, y, options); });
  return call.time([&] { gk::mean_grad(context, y, x, options); });
}

template <class T>
double diagonal(gk::CpuContext& context, const Call& call) {
  const auto x = view<T>(call, 0), y = view<T>(call, 1);
  const gk::DiagonalOptions options{call.options[0], call.options[1], call.options[2]};
  if (call.is("diagonal")) return call.time([&] { gk::diagonal(context, x, y, options); });
  return call.time([&] { gk::diagonal_grad(context, y, x, options); });
}

/// These share most of their code, so they share a library too.
template <class T>
double eigh(gk::CpuContext& context, const Call& call) {
  using Real = decltype(std::real(T{}));
  const auto w = view<Real>(call, 1), dw = view<Real>(call, 3);
  const auto a = view<T>(call, 0), v = view<T>(call, 2), dv = view<T>(call, 4);
  const auto da = view<T>(call, 5), out = view<T>(call, 6);
  if (call.is("eigh")) return call.time([&] { gk::eigh(context, a, w, v); });
  if (call.is("eigvalsh")) return call.time([&] { gk::eigvalsh(context, a, w); });
  if (call.is("eigh_grad")) return call.time([&] { gk::eigh_grad(context, w, v, dw, dv, da); });
  if (call.is("eigvalsh_grad")) return call.time([&] { gk::eigvalsh_grad(context, v, dw, da); });
  // The tangent of a is in dv, and those of w and v go to dw and da.
  if (call.is("eigh_jvp")) return call.time([&] { gk::eigh_jvp(context, w, v, dv, dw, da); });
  if (call.is("eigvalsh_jvp")) return call.time([&] { gk::eigvalsh_jvp(context, v, dv, dw); });
  return call.time([&] {
    gk::matrix_function(context, a, out, w, v, gk::fn::Sqrt{});
    gk::matrix_function_grad(context, w, v, dv, da, gk::fn::Sqrt{});
  });
}

}  // namespace bench

double time_calls(const bench::Call* call) try {
  static gk::CpuContext context(call->threads);
  using enum gk::InstructionSet;
  for (const gk::InstructionSet set : {baseline, avx2, avx512}) {
    if (to_string(set) == call->instruction_set) context.set_instruction_set(set);
  }
  return bench::KERNELS<ELEMENT>(context, *call);
} catch (const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  return bench::unsupported;
}
