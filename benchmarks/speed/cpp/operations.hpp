#pragma once

// Our side on any context, through the public interface. Include the back end's header first.
// Each family of operations has a function, whose `time(body)` is the device's clock. That calls
// `body(i)` for each repeat, where i is the copy of the arrays to use.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "call.hpp"

namespace gk = gradkern;

namespace bench {

template <class T>
using Real = decltype(std::real(T{}));

/// A view of each copy of an array.
template <class T>
std::vector<gk::TensorView<T>> views(const Call& call, int index) {
  const Array& array = call.arrays[index];
  std::vector<gk::TensorView<T>> result;
  result.reserve(call.copies);
  for (std::size_t copy = 0; copy < call.copies; ++copy) {
    result.emplace_back(call.data<T>(index, copy), array.shape, array.strides);
  }
  return result;
}

template <class T>
double logcumsumexp(auto& context, const Call& call, const auto& time) {
  const auto x = views<T>(call, 0), y = views<T>(call, 1);
  const auto dy = views<T>(call, 2), dx = views<T>(call, 3);
  const gk::LogcumsumexpOptions options{
      .axis = call.options[0], .exclusive = call.options[2] != 0, .reverse = call.options[1] != 0};
  if (call.is("logcumsumexp_jvp")) {
    return time([&](std::size_t i) { gk::logcumsumexp_jvp(context, x[i], dy[i], y[i], options); });
  }
  const bool forward = !call.is("logcumsumexp_grad"), backward = !call.is("logcumsumexp");
  return time([&](std::size_t i) {
    if (forward) gk::logcumsumexp(context, x[i], y[i], options);
    if (backward) gk::logcumsumexp_grad(context, x[i], dy[i], dx[i], options);
  });
}

template <class T>
double mean(auto& context, const Call& call, const auto& time) {
  const auto x = views<T>(call, 0), y = views<T>(call, 1);
  const gk::MeanOptions options{.axes = call.options};
  if (call.is("mean")) return time([&](std::size_t i) { gk::mean(context, x[i], y[i], options); });
  return time([&](std::size_t i) { gk::mean_grad(context, y[i], x[i], options); });
}

template <class T>
double diagonal(auto& context, const Call& call, const auto& time) {
  const auto x = views<T>(call, 0), y = views<T>(call, 1);
  const gk::DiagonalOptions options{call.options[0], call.options[1], call.options[2]};
  if (call.is("diagonal")) {
    return time([&](std::size_t i) { gk::diagonal(context, x[i], y[i], options); });
  }
  return time([&](std::size_t i) { gk::diagonal_grad(context, y[i], x[i], options); });
}

/// eigh or eigvalsh.
template <class T>
double solver(auto& context, const Call& call, const auto& time) {
  const auto a = views<T>(call, 0), v = views<T>(call, 2);
  const auto w = views<Real<T>>(call, 1);
  if (call.is("eigh")) return time([&](std::size_t i) { gk::eigh(context, a[i], w[i], v[i]); });
  return time([&](std::size_t i) { gk::eigvalsh(context, a[i], w[i]); });
}

/// These share most of their code, so they share a library too.
template <class T>
double eigh(auto& context, const Call& call, const auto& time) {
  if (call.is("eigh") || call.is("eigvalsh")) return solver<T>(context, call, time);
  const auto w = views<Real<T>>(call, 1), dw = views<Real<T>>(call, 3);
  const auto a = views<T>(call, 0), v = views<T>(call, 2), dv = views<T>(call, 4);
  const auto da = views<T>(call, 5), out = views<T>(call, 6);
  if (call.is("eigh_grad")) {
    return time([&](std::size_t i) { gk::eigh_grad(context, w[i], v[i], dw[i], dv[i], da[i]); });
  }
  if (call.is("eigvalsh_grad")) {
    return time([&](std::size_t i) { gk::eigvalsh_grad(context, v[i], dw[i], da[i]); });
  }
  // The tangent of a is in dv, and those of w and v go to dw and da.
  if (call.is("eigh_jvp")) {
    return time([&](std::size_t i) { gk::eigh_jvp(context, w[i], v[i], dv[i], dw[i], da[i]); });
  }
  if (call.is("eigvalsh_jvp")) {
    return time([&](std::size_t i) { gk::eigvalsh_jvp(context, v[i], dv[i], dw[i]); });
  }
  const bool forward = !call.is("matrix_function_grad"), backward = !call.is("matrix_function");
  return time([&](std::size_t i) {
    if (forward) gk::matrix_function(context, a[i], out[i], w[i], v[i], gk::fn::Sqrt{});
    if (backward) gk::matrix_function_grad(context, w[i], v[i], dv[i], da[i], gk::fn::Sqrt{});
  });
}

}  // namespace bench
