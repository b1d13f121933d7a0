#pragma once

// The public calls, for any Device and element type. tests/calls/ defines them.

#include <array>

#include "gradkern/ops/diagonal.hpp"
#include "gradkern/ops/eigh.hpp"
#include "gradkern/ops/eigh_grad.hpp"
#include "gradkern/ops/eigh_jvp.hpp"
#include "gradkern/ops/logcumsumexp.hpp"
#include "gradkern/ops/matrix_function.hpp"
#include "gradkern/ops/mean.hpp"
#include "support/backends/device.hpp"
#include "support/backends/test_function.hpp"

// tests/guest puts them in shared libraries.
#pragma GCC visibility push(default)
namespace test::calls {

using View = const RawView&;

void logcumsumexp(Device& device, View x, View y, const gk::LogcumsumexpOptions& options);
RawTensor logcumsumexp(Device& device, View x, const gk::LogcumsumexpOptions& options);
void logcumsumexp_grad(Device& device, View x, View dy, View dx,
                       const gk::LogcumsumexpOptions& options);
void logcumsumexp_jvp(Device& device, View x, View tx, View ty,
                      const gk::LogcumsumexpOptions& options);

void mean(Device& device, View x, View y, const gk::MeanOptions& options);
RawTensor mean(Device& device, View x, const gk::MeanOptions& options);
void mean_grad(Device& device, View dy, View dx, const gk::MeanOptions& options);

void diagonal(Device& device, View x, View y, const gk::DiagonalOptions& options);
RawTensor diagonal(Device& device, View x, const gk::DiagonalOptions& options);
void diagonal_grad(Device& device, View dy, View dx, const gk::DiagonalOptions& options);

void eigh(Device& device, View a, View w, View v, const gk::EighOptions& options);
std::array<RawTensor, 2> eigh(Device& device, View a, const gk::EighOptions& options);
void eigvalsh(Device& device, View a, View w, const gk::EighOptions& options);
RawTensor eigvalsh(Device& device, View a, const gk::EighOptions& options);

void eigvalsh_grad(Device& device, View v, View dw, View da);
void eigh_grad(Device& device, View w, View v, View dw, View dv, View da,
               const gk::EighGradOptions& options);

void eigvalsh_jvp(Device& device, View v, View ta, View tw);
void eigh_jvp(Device& device, View w, View v, View ta, View tw, View tv,
              const gk::EighGradOptions& options);

void matrix_function(Device& device, View a, View out, const Function& f,
                     const gk::EighOptions& options);
void matrix_function(Device& device, View a, View out, View w, View v, const Function& f,
                     const gk::EighOptions& options);
RawTensor matrix_exp(Device& device, View a);
void matrix_function_grad(Device& device, View w, View v, View dout, View da, const Function& f,
                          const gk::MatrixFunctionGradOptions& options);

inline gk::TensorView<std::int32_t> as_status(View codes) {
  return {static_cast<std::int32_t*>(codes.data), codes.shape, codes.strides};
}

}  // namespace test::calls
#pragma GCC visibility pop
