// The plain Eigen peer: what a user would write for row-major floats, threaded over the batch.

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string_view>
#include <utility>

#include "parallel.hpp"

namespace bench {
namespace {

using Eigen::Index;
using Eigen::Map;
using Eigen::MatrixXf;
using Eigen::RowVectorXf;
using Eigen::VectorXf;
using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

float* floats(const Call& call, int index) { return static_cast<float*>(call.arrays[index].data); }

Index product(const std::int64_t* begin, const std::int64_t* end) {
  return std::accumulate(begin, end, Index{1}, std::multiplies());
}

/// `width` neighbouring rows, whose steps are `inner` apart.
struct Panel {
  Index steps, inner, width;

  Map<Eigen::ArrayXf> at(float* data, Index step) const { return {data + step * inner, width}; }
};

// Each output is the log-add-exp of an element and the output before it. One shift for a whole row
// would be faster, but gives -inf wherever a prefix is far below the row's maximum.
void scan(const Panel& p, float* x, float* y) {
  p.at(y, 0) = p.at(x, 0);
  for (Index step = 1; step < p.steps; ++step) {
    const auto before = p.at(y, step - 1), next = p.at(x, step);
    if (p.width == 1) {
      p.at(y, step)[0] =
          std::max(before[0], next[0]) + std::log1p(std::exp(-std::abs(before[0] - next[0])));
    } else {
      p.at(y, step) = before.max(next) + (-(before - next).abs()).exp().log1p();
    }
  }
}

void scan_gradient(const Panel& p, float* x, float* y, float* dy, float* dx) {
  using Row = Map<Eigen::ArrayXf>;
  const Index last = p.steps - 1;
  p.at(dx, last) = p.at(dy, last);
  if (p.inner == 1) {
    Row(dx, last) = (Row(y, last) - Row(y + 1, last)).exp();
    for (Index step = last - 1; step >= 0; --step) dx[step] = dy[step] + dx[step] * dx[step + 1];
    Row(dx, p.steps) *= (Row(x, p.steps) - Row(y, p.steps)).exp();
    return;
  }
  for (Index step = last; step >= 0; --step) {
    if (step > 0) {
      p.at(dx, step - 1) =
          p.at(dy, step - 1) + p.at(dx, step) * (p.at(y, step - 1) - p.at(y, step)).exp();
    }
    p.at(dx, step) *= (p.at(x, step) - p.at(y, step)).exp();
  }
}

double logcumsumexp(const Call& call) {
  const bool gradient = call.is("logcumsumexp_and_grad");
  const bool reverse = call.options[1] != 0, exclusive = call.options[2] != 0;
  if (reverse || exclusive || !(gradient || call.is("logcumsumexp"))) return unsupported;
  const Integers& shape = call.arrays[0].shape;
  const std::int64_t* axis = shape.begin() + call.options[0];
  const Index steps = *axis, inner = product(axis + 1, shape.end());
  float *x = floats(call, 0), *y = floats(call, 1), *dy = floats(call, 2), *dx = floats(call, 3);
  return time_shares(call, product(shape.begin(), axis) * inner, [&](Index row, Index end) {
    while (row < end) {
      const Panel panel{steps, inner, std::min(end - row, inner - row % inner)};
      const Index first = row / inner * steps * inner + row % inner;
      scan(panel, x + first, y + first);
      if (gradient) scan_gradient(panel, x + first, y + first, dy + first, dx + first);
      row += panel.width;
    }
  });
}

/// For a shape of [outer, kept, inner], averaged over the first and the last.
double mean(const Call& call) {
  const Integers& shape = call.arrays[0].shape;
  Index outer = 1, kept = 1, inner = 1;
  for (std::size_t axis = 0; axis < shape.size; ++axis) {
    const bool averaged = std::ranges::count(call.options, static_cast<std::int64_t>(axis)) > 0;
    if (!averaged && inner > 1) return unsupported;
    (averaged ? (kept == 1 ? outer : inner) : kept) *= shape[axis];
  }
  if (kept == 1) std::swap(outer, inner);
  const auto count = static_cast<float>(outer * inner);
  const bool forward = call.is("mean");
  return time_shares(call, kept, [&](Index begin, Index end) {
    Map<RowVectorXf> y(floats(call, 1) + begin, end - begin);
    if (forward) y.setZero();
    for (Index slab = 0; slab < outer; ++slab) {
      Map<MatrixXf> x(floats(call, 0) + (slab * kept + begin) * inner, inner, y.size());
      Map<RowVectorXf> row(x.data(), y.size());
      if (forward && inner == 1) {
        y += row;
      } else if (forward) {
        y += x.colwise().sum();
      } else if (inner == 1) {
        row = y / count;
      } else {
        for (Index i = 0; i < y.size(); ++i) x.col(i).setConstant(y[i] / count);
      }
    }
    if (forward) y /= count;
  });
}

/// For a batch of matrices.
double diagonal(const Call& call) {
  const Integers& shape = call.arrays[0].shape;
  const auto rank = static_cast<Index>(shape.size);
  if (call.options[1] != rank - 2 || call.options[2] != rank - 1) return unsupported;
  const Index rows = shape.end()[-2], columns = shape.end()[-1], offset = call.options[0];
  const Index length = call.arrays[1].shape.end()[-1];
  const bool forward = call.is("diagonal");
  return time_shares(call, product(shape.begin(), shape.end() - 2), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      Map<RowMajor> x(floats(call, 0) + i * rows * columns, rows, columns);
      Map<VectorXf> y(floats(call, 1) + i * length, length);
      if (forward) {
        y = x.diagonal(offset);
      } else {
        x.setZero().diagonal(offset) = y;
      }
    }
  });
}

struct Matrices {
  Matrices(const Call& call, Index i, Index n)
      : a(floats(call, 0) + i * n * n, n, n),
        v(floats(call, 2) + i * n * n, n, n),
        dv(floats(call, 4) + i * n * n, n, n),
        da(floats(call, 5) + i * n * n, n, n),
        w(floats(call, 1) + i * n, n),
        dw(floats(call, 3) + i * n, n) {}

  Map<RowMajor> a, v, dv, da;
  Map<VectorXf> w, dw;
};

double eigh(const Call& call, Index count, Index n) {
  constexpr Index largest_order = 1024;  // above it, a call takes many seconds
  if (n > largest_order) return unsupported;
  const bool vectors = call.is("eigh");
  return time_shares(call, count, [&](Index begin, Index end) {
    Eigen::SelfAdjointEigenSolver<MatrixXf> solver(n);
    for (Index i = begin; i < end; ++i) {
      Matrices m(call, i, n);
      solver.compute(m.a, vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
      m.w = solver.eigenvalues();
      if (vectors) m.v = solver.eigenvectors();
    }
  });
}

double eigh_grad(const Call& call, Index count, Index n) {
  const bool vectors = call.is("eigh_grad");
  return time_shares(call, count, [&](Index begin, Index end) {
    RowMajor left(n, n), k(vectors ? n : 0, n);
    for (Index i = begin; i < end; ++i) {
      Matrices m(call, i, n);
      if (vectors) {
        left.noalias() = m.v.transpose() * m.dv;
        k = left - left.transpose();
        for (Index row = 0; row < n; ++row) {
          k.row(row).array() /= 2 * (m.w.transpose().array() - m.w[row]);
          k(row, row) = m.dw[row];
        }
        left.noalias() = m.v * k;
      } else {
        left = m.v * m.dw.asDiagonal();
      }
      m.da.noalias() = left * m.v.transpose();
    }
  });
}

double time_operation(const Call& call) {
  const std::string_view operation = call.operation;
  if (operation.starts_with("logcumsumexp")) return logcumsumexp(call);
  if (operation.starts_with("mean")) return mean(call);
  if (operation.starts_with("diagonal")) return diagonal(call);
  const Integers& shape = call.arrays[0].shape;
  const Index count = product(shape.begin(), shape.end() - 2), n = shape.end()[-1];
  if (call.is("eigh") || call.is("eigvalsh")) return eigh(call, count, n);
  if (call.is("eigh_grad") || call.is("eigvalsh_grad")) return eigh_grad(call, count, n);
  return unsupported;
}

}  // namespace
}  // namespace bench

double time_calls(const bench::Call* call) { return bench::time_operation(*call); }
