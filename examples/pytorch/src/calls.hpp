#pragma once

// The border between PyTorch and the kernels, whose headers never meet in one file. Each struct
// holds the arguments of one call of gradkern. A family of them is compiled together, in kernels/.

#include <algorithm>
#include <complex>
#include <cstddef>
#include <gradkern/ops/diagonal.hpp>
#include <gradkern/ops/eigh.hpp>
#include <gradkern/ops/eigh_grad.hpp>
#include <gradkern/ops/eigh_jvp.hpp>
#include <gradkern/ops/logcumsumexp.hpp>
#include <gradkern/ops/matrix_function.hpp>
#include <gradkern/ops/mean.hpp>
#include <variant>

namespace gradkern {
class CpuContext;
}

namespace gradkern_torch {

namespace gk = gradkern;

template <class T>
using In = gk::TensorView<const T>;
template <class T>
using Out = gk::TensorView<T>;
template <class T>
using Real = decltype(std::real(T{}));

template <class... Ts>
struct TypeList {};

struct CudaStream {
  int device;
  /// A cudaStream_t.
  void* handle;
  gk::Allocator allocator;
};

/// `Place` is a gk::CpuContext or a CudaStream, and `Call` is a family's.
template <class Place, class Call>
void run(Place& place, const Call& call);

template <class T>
struct Eigh {
  In<T> a;
  Out<Real<T>> w;
  Out<T> v;
  gk::EighOptions options;
  void operator()(auto& context) const { gk::eigh(context, a, w, v, options); }
};

template <class T>
struct EighGrad {
  In<Real<T>> w;
  In<T> v;
  In<Real<T>> dw;
  In<T> dv;
  Out<T> da;
  gk::EighGradOptions options;
  void operator()(auto& context) const { gk::eigh_grad(context, w, v, dw, dv, da, options); }
};

template <class T>
struct EighJvp {
  In<Real<T>> w;
  In<T> v, ta;
  Out<Real<T>> tw;
  Out<T> tv;
  gk::EighGradOptions options;
  void operator()(auto& context) const { gk::eigh_jvp(context, w, v, ta, tw, tv, options); }
};

template <class T>
struct Eigvalsh {
  In<T> a;
  Out<Real<T>> w;
  gk::EighOptions options;
  void operator()(auto& context) const { gk::eigvalsh(context, a, w, options); }
};

template <class T>
struct EigvalshGrad {
  In<T> v;
  In<Real<T>> dw;
  Out<T> da;
  void operator()(auto& context) const { gk::eigvalsh_grad(context, v, dw, da); }
};

template <class T>
struct EigvalshJvp {
  In<T> v, ta;
  Out<Real<T>> tw;
  void operator()(auto& context) const { gk::eigvalsh_jvp(context, v, ta, tw); }
};

using Function = std::variant<gk::fn::Sqrt, gk::fn::InvSqrt, gk::fn::Log, gk::fn::Exp, gk::fn::Pow>;

template <class T>
struct MatrixFunction {
  In<T> a;
  Out<T> out;
  Out<Real<T>> w;
  Out<T> v;
  Function function;
  gk::EighOptions options;
  void operator()(auto& context) const {
    std::visit([&](auto f) { gk::matrix_function(context, a, out, w, v, f, options); }, function);
  }
};

template <class T>
struct MatrixFunctionGrad {
  In<Real<T>> w;
  In<T> v, dout;
  Out<T> da;
  Function function;
  void operator()(auto& context) const {
    std::visit([&](auto f) { gk::matrix_function_grad(context, w, v, dout, da, f); }, function);
  }
};

struct Matrices {
  using Types = TypeList<float, double, std::complex<float>, std::complex<double>>;
  template <class T>
  using Call = std::variant<Eigh<T>, EighGrad<T>, EighJvp<T>, Eigvalsh<T>, EigvalshGrad<T>,
                            EigvalshJvp<T>, MatrixFunction<T>, MatrixFunctionGrad<T>>;
};

template <class T>
struct Logcumsumexp {
  In<T> x;
  Out<T> y;
  gk::LogcumsumexpOptions options;
  void operator()(auto& context) const { gk::logcumsumexp(context, x, y, options); }
};

template <class T>
struct LogcumsumexpGrad {
  In<T> x, dy;
  Out<T> dx;
  gk::LogcumsumexpOptions options;
  void operator()(auto& context) const { gk::logcumsumexp_grad(context, x, dy, dx, options); }
};

template <class T>
struct LogcumsumexpJvp {
  In<T> x, tx;
  Out<T> ty;
  gk::LogcumsumexpOptions options;
  void operator()(auto& context) const { gk::logcumsumexp_jvp(context, x, tx, ty, options); }
};

struct Scans {
  using Types = TypeList<gk::float16, gk::bfloat16, float, double>;
  template <class T>
  using Call = std::variant<Logcumsumexp<T>, LogcumsumexpGrad<T>, LogcumsumexpJvp<T>>;
};

template <class T>
struct Mean {
  In<T> x;
  Out<T> y;
  gk::MeanOptions options;
  void operator()(auto& context) const { gk::mean(context, x, y, options); }
};

template <class T>
struct MeanGrad {
  In<T> dy;
  Out<T> dx;
  gk::MeanOptions options;
  void operator()(auto& context) const { gk::mean_grad(context, dy, dx, options); }
};

struct Means {
  using Types =
      TypeList<gk::float16, gk::bfloat16, float, double, std::complex<float>, std::complex<double>>;
  template <class T>
  using Call = std::variant<Mean<T>, MeanGrad<T>>;
};

template <class T>
struct Diagonal {
  In<T> x;
  Out<T> y;
  gk::DiagonalOptions options;
  void operator()(auto& context) const { gk::diagonal(context, x, y, options); }
};

template <class T>
struct DiagonalGrad {
  In<T> dy;
  Out<T> dx;
  gk::DiagonalOptions options;
  void operator()(auto& context) const { gk::diagonal_grad(context, dy, dx, options); }
};

/// Stands for every element type of its size.
template <std::size_t Size>
struct alignas(std::min(Size, alignof(double))) Word {
  std::byte bytes[Size];
};

struct Diagonals {
  using Types = TypeList<Word<1>, Word<2>, Word<4>, Word<8>, Word<16>>;
  template <class T>
  using Call = std::variant<Diagonal<T>, DiagonalGrad<T>>;
};

}  // namespace gradkern_torch
