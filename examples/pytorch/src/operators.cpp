// The operators' schemas and kernels. Their derivatives and fake kernels are in the Python package.

#include <torch/csrc/stable/library.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "operation.hpp"

namespace gradkern_torch {
namespace {

using Integers = std::vector<std::int64_t>;

gk::EighOptions triangle(bool upper) { return {.uplo = upper ? gk::Uplo::upper : gk::Uplo::lower}; }

Function function_named(const Operation& op, const std::string& name, double exponent) {
  if (name == "sqrt") return gk::fn::Sqrt{};
  if (name == "inv_sqrt") return gk::fn::InvSqrt{};
  if (name == "log") return gk::fn::Log{};
  if (name == "exp") return gk::fn::Exp{};
  if (name == "pow") return gk::fn::Pow{exponent};
  op.refuse("function is '" + name + "', expected sqrt, inv_sqrt, log, exp or pow");
}

// `broadening` is for the derivatives.
std::tuple<Tensor, Tensor> eigh(const Tensor& a, bool upper, double /*broadening*/) {
  const Operation op("eigh", "a", a);
  Tensor w = op.eigenvalue_result();
  Tensor v = op.result(a.sizes());
  op.call<Matrices, Eigh>(op("a", a), op("w", w), op("v", v), triangle(upper));
  return {w, v};
}

Tensor eigh_grad(const Tensor& w, const Tensor& v, const Tensor& dw, const Tensor& dv,
                 double broadening) {
  const Operation op("eigh_grad", "v", v);
  Tensor da = op.result(v.sizes());
  op.call<Matrices, EighGrad>(op("w", w), op("v", v), op("dw", dw), op("dv", dv), op("da", da),
                              gk::EighGradOptions{.broadening = broadening});
  return da;
}

std::tuple<Tensor, Tensor> eigh_jvp(const Tensor& w, const Tensor& v, const Tensor& ta,
                                    double broadening) {
  const Operation op("eigh_jvp", "v", v);
  Tensor tw = op.eigenvalue_result();
  Tensor tv = op.result(v.sizes());
  op.call<Matrices, EighJvp>(op("w", w), op("v", v), op("ta", ta), op("tw", tw), op("tv", tv),
                             gk::EighGradOptions{.broadening = broadening});
  return {tw, tv};
}

Tensor eigvalsh(const Tensor& a, bool upper) {
  const Operation op("eigvalsh", "a", a);
  Tensor w = op.eigenvalue_result();
  op.call<Matrices, Eigvalsh>(op("a", a), op("w", w), triangle(upper));
  return w;
}

// The next two don't read `w`, nor matrix_function_grad `a`. Autograd may take their other inputs
// for constants, and would then give a second derivative of zero where it should raise.

Tensor eigvalsh_grad(const Tensor& /*w*/, const Tensor& v, const Tensor& dw) {
  const Operation op("eigvalsh_grad", "v", v);
  Tensor da = op.result(v.sizes());
  op.call<Matrices, EigvalshGrad>(op("v", v), op("dw", dw), op("da", da));
  return da;
}

Tensor eigvalsh_jvp(const Tensor& /*w*/, const Tensor& v, const Tensor& ta) {
  const Operation op("eigvalsh_jvp", "v", v);
  Tensor tw = op.eigenvalue_result();
  op.call<Matrices, EigvalshJvp>(op("v", v), op("ta", ta), op("tw", tw));
  return tw;
}

Tensor matrix_function_grad(const Tensor& /*a*/, const Tensor& w, const Tensor& v,
                            const Tensor& dout, const std::string& function, double exponent) {
  const Operation op("matrix_function_grad", "v", v);
  Tensor da = op.result(v.sizes());
  op.call<Matrices, MatrixFunctionGrad>(op("w", w), op("v", v), op("dout", dout), op("da", da),
                                        function_named(op, function, exponent));
  return da;
}

std::tuple<Tensor, Tensor, Tensor> matrix_function(const Tensor& a, const std::string& function,
                                                   double exponent, bool upper) {
  const Operation op("matrix_function", "a", a);
  Tensor out = op.result(a.sizes());
  Tensor w = op.eigenvalue_result();
  Tensor v = op.result(a.sizes());
  op.call<Matrices, MatrixFunction>(op("a", a), op("out", out), op("w", w), op("v", v),
                                    function_named(op, function, exponent), triangle(upper));
  return {out, w, v};
}

gk::LogcumsumexpOptions scan(std::int64_t dim, bool exclusive, bool reverse) {
  return {.axis = dim, .exclusive = exclusive, .reverse = reverse};
}

Tensor logcumsumexp(const Tensor& x, std::int64_t dim, bool exclusive, bool reverse) {
  const Operation op("logcumsumexp", "x", x);
  Tensor y = op.result_like_first();
  op.call<Scans, Logcumsumexp>(op("x", x), op("y", y), scan(dim, exclusive, reverse));
  return y;
}

Tensor logcumsumexp_grad(const Tensor& x, const Tensor& dy, std::int64_t dim, bool exclusive,
                         bool reverse) {
  const Operation op("logcumsumexp_grad", "x", x);
  Tensor dx = op.result_like_first();
  op.call<Scans, LogcumsumexpGrad>(op("x", x), op("dy", dy), op("dx", dx),
                                   scan(dim, exclusive, reverse));
  return dx;
}

Tensor logcumsumexp_jvp(const Tensor& x, const Tensor& tx, std::int64_t dim, bool exclusive,
                        bool reverse) {
  const Operation op("logcumsumexp_jvp", "x", x);
  Tensor ty = op.result_like_first();
  op.call<Scans, LogcumsumexpJvp>(op("x", x), op("tx", tx), op("ty", ty),
                                  scan(dim, exclusive, reverse));
  return ty;
}

Tensor mean(const Tensor& x, const Integers& dims, bool keepdim) {
  const Operation op("mean", "x", x);
  const gk::MeanOptions options{dims, keepdim};
  Tensor y = op.result(gk::mean_shape(x.sizes(), options));
  op.call<Means, Mean>(op("x", x), op("y", y), options);
  return y;
}

Tensor mean_grad(const Tensor& dy, const Integers& shape, const Integers& dims, bool keepdim) {
  const Operation op("mean_grad", "dy", dy);
  Tensor dx = op.result(shape);
  op.call<Means, MeanGrad>(op("dy", dy), op("dx", dx), gk::MeanOptions{dims, keepdim});
  return dx;
}

Tensor diagonal(const Tensor& x, std::int64_t offset, std::int64_t dim1, std::int64_t dim2) {
  const Operation op("diagonal", "x", x);
  const gk::DiagonalOptions options{offset, dim1, dim2};
  Tensor y = op.result(gk::diagonal_shape(x.sizes(), options));
  op.call<Diagonals, Diagonal>(op("x", x), op("y", y), options);
  return y;
}

Tensor diagonal_grad(const Tensor& dy, const Integers& shape, std::int64_t offset,
                     std::int64_t dim1, std::int64_t dim2) {
  const Operation op("diagonal_grad", "dy", dy);
  Tensor dx = op.result(shape);
  op.call<Diagonals, DiagonalGrad>(op("dy", dy), op("dx", dx),
                                   gk::DiagonalOptions{offset, dim1, dim2});
  return dx;
}

/// Python sees std::invalid_argument as ValueError or RuntimeError, depending on PyTorch's version.
template <auto Kernel>
void boxed(StableIValue* stack, std::uint64_t arguments, std::uint64_t results) try {
  TORCH_BOX(Kernel)(stack, arguments, results);
} catch (const std::invalid_argument& error) {
  throw std::runtime_error(error.what());
}

struct Operator {
  std::string name;
  const char* signature;
  void (*kernel)(StableIValue*, std::uint64_t, std::uint64_t);
  std::vector<at::Tag> tags = {};
};

std::vector<Operator> operators() {
  // For a large matrix cuSOLVER waits for the device, which a CUDA graph can't capture.
  const std::vector<at::Tag> waits{at::Tag::cudagraph_unsafe};
  return {
      {"eigh", "(Tensor a, bool upper, float broadening) -> (Tensor, Tensor)", boxed<eigh>, waits},
      {"eigh_grad", "(Tensor w, Tensor v, Tensor dw, Tensor dv, float broadening) -> Tensor",
       boxed<eigh_grad>},
      {"eigh_jvp", "(Tensor w, Tensor v, Tensor ta, float broadening) -> (Tensor, Tensor)",
       boxed<eigh_jvp>},
      {"eigvalsh", "(Tensor a, bool upper) -> Tensor", boxed<eigvalsh>, waits},
      {"eigvalsh_grad", "(Tensor w, Tensor v, Tensor dw) -> Tensor", boxed<eigvalsh_grad>},
      {"eigvalsh_jvp", "(Tensor w, Tensor v, Tensor ta) -> Tensor", boxed<eigvalsh_jvp>},
      // Private, because the w and v that it also returns carry no derivative.
      {"_matrix_function",
       "(Tensor a, str function, float exponent, bool upper) -> (Tensor, Tensor, Tensor)",
       boxed<matrix_function>, waits},
      {"matrix_function_grad",
       "(Tensor a, Tensor w, Tensor v, Tensor dout, str function, float exponent) -> Tensor",
       boxed<matrix_function_grad>},
      {"logcumsumexp", "(Tensor x, int dim, bool exclusive, bool reverse) -> Tensor",
       boxed<logcumsumexp>},
      {"logcumsumexp_grad",
       "(Tensor x, Tensor dy, int dim, bool exclusive, bool reverse) -> Tensor",
       boxed<logcumsumexp_grad>},
      {"logcumsumexp_jvp", "(Tensor x, Tensor tx, int dim, bool exclusive, bool reverse) -> Tensor",
       boxed<logcumsumexp_jvp>},
      {"mean", "(Tensor x, int[] dims, bool keepdim) -> Tensor", boxed<mean>},
      {"mean_grad", "(Tensor dy, SymInt[] shape, int[] dims, bool keepdim) -> Tensor",
       boxed<mean_grad>},
      {"diagonal", "(Tensor x, int offset, int dim1, int dim2) -> Tensor", boxed<diagonal>},
      {"diagonal_grad", "(Tensor dy, SymInt[] shape, int offset, int dim1, int dim2) -> Tensor",
       boxed<diagonal_grad>}};
}

void add_kernels(torch::stable::detail::StableLibrary& library) {
  for (const Operator& op : operators()) library.impl(op.name.c_str(), op.kernel);
}

}  // namespace

STABLE_TORCH_LIBRARY(gradkern, library) {
  for (const Operator& op : operators()) {
    library.def((op.name + op.signature).c_str(), op.tags);
  }
}

STABLE_TORCH_LIBRARY_IMPL(gradkern, CPU, library) { add_kernels(library); }
STABLE_TORCH_LIBRARY_IMPL(gradkern, CUDA, library) { add_kernels(library); }

}  // namespace gradkern_torch
