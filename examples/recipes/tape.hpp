#pragma once

#include <Eigen/Core>
#include <deque>
#include <functional>
#include <gradkern/gradkern.hpp>
#include <utility>
#include <vector>

namespace gk = gradkern;

/// An array of the engine's own. Its view() makes it an argument of any gradkern call.
struct Array {
  explicit Array(const gk::Dims& extents) : shape(extents) {
    Eigen::Index size = 1;
    for (const Eigen::Index extent : shape) size *= extent;
    elements.setZero(size);
  }
  auto view() { return gk::as_view(elements, shape); }
  auto view() const { return gk::as_view(elements, shape); }

  gk::Dims shape;
  Eigen::ArrayXd elements;
};

struct Variable {
  Array value, gradient;
};

class Tape {
 public:
  explicit Tape(gk::CpuContext& ctx) : ctx_(ctx) {}

  Variable& variable(const gk::Dims& shape) {
    return variables_.emplace_back(Variable{Array(shape), Array(shape)});
  }

  template <class Function>
  Variable& matrix_function(Variable& a, Function f) {
    Variable& out = variable(a.value.shape);
    Array w(gk::eigvalsh_shape(a.value.shape)), v(a.value.shape);
    gk::matrix_function(ctx_, a.value, out.value, w, v, f);
    steps_.emplace_back([this, &a, &out, f, w = std::move(w), v = std::move(v)] {
      Array da(a.value.shape);
      gk::matrix_function_grad(ctx_, w, v, out.gradient, da, f);
      a.gradient.elements += da.elements;
    });
    return out;
  }

  Variable& mean(Variable& x) {
    Variable& y = variable(gk::mean_shape(x.value.shape));
    gk::mean(ctx_, x.value, y.value);
    steps_.emplace_back([this, &x, &y] {
      Array dx(x.value.shape);
      gk::mean_grad(ctx_, y.gradient, dx);
      x.gradient.elements += dx.elements;
    });
    return y;
  }

  /// Entry by entry: an operation of the engine's own.
  Variable& multiply(Variable& a, Variable& b) {
    Variable& product = variable(a.value.shape);
    product.value.elements = a.value.elements * b.value.elements;
    steps_.emplace_back([&a, &b, &product] {
      a.gradient.elements += product.gradient.elements * b.value.elements;
      b.gradient.elements += product.gradient.elements * a.value.elements;
    });
    return product;
  }

  void backward(Variable& loss) {
    loss.gradient.elements.setOnes();
    for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  }

 private:
  gk::CpuContext& ctx_;
  std::deque<Variable> variables_;  // a deque never moves its elements
  std::vector<std::function<void()>> steps_;
};
