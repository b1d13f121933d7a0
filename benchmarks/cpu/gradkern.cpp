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

template <class T>
struct Matrices {
  using Real = decltype(std::real(T{}));

  const Call& call;
  gk::TensorView<T> a = view<T>(call, 0);
  gk::TensorView<Real> w = view<Real>(call, 1);
  gk::TensorView<T> v = view<T>(call, 2);
  gk::TensorView<Real> dw = view<Real>(call, 3);
  gk::TensorView<T> dv = view<T>(call, 4);
  gk::TensorView<T> da = view<T>(call, 5);
  gk::TensorView<T> out = view<T>(call, 6);
};

template <class T>
double eigh(gk::CpuContext& context, const Call& call) {
  const Matrices<T> m{call};
  if (call.is("eigh")) return call.time([&] { gk::eigh(context, m.a, m.w, m.v); });
  return call.time([&] { gk::eigvalsh(context, m.a, m.w); });
}

/// A tangent of a is in dv, and those of w and v go to dw and da.
template <class T>
double eigh_grad(gk::CpuContext& context, const Call& call) {
  const Matrices<T> m{call};
  if (call.is("eigh_grad")) {
    return call.time([&] { gk::eigh_grad(context, m.w, m.v, m.dw, m.dv, m.da); });
  }
  if (call.is("eigh_jvp")) {
    return call.time([&] { gk::eigh_jvp(context, m.w, m.v, m.dv, m.dw, m.da); });
  }
  if (call.is("eigvalsh_jvp"))
    return call.time([&] { gk::eigvalsh_jvp(context, m.v, m.dv, m.dw); });
  return call.time([&] { gk::eigvalsh_grad(context, m.v, m.dw, m.da); });
}

template <class T>
double matrix_function(gk::CpuContext& context, const Call& call) {
  const Matrices<T> m{call};
  return call.time([&] {
    gk::matrix_function(context, m.a, m.out, m.w, m.v, gk::fn::Sqrt{});
    gk::matrix_function_grad(context, m.w, m.v, m.dv, m.da, gk::fn::Sqrt{});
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
