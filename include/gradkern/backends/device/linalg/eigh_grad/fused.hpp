#pragma once

// Both gradients for small matrices.

#include <cstdint>

#include "gradkern/backends/device/linalg/eigenbasis/fused.hpp"
#include "gradkern/backends/device/linalg/eigh_grad/coupling.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

template <class T>
class FusedEigvalshGrad : public FusedKernel<EigvalshGradProblem<T>, T, 1, Real<T>> {
  using Base = FusedKernel<EigvalshGradProblem<T>, T, 1, Real<T>>;
  using E = Entry<T>;
  using Problem = EigvalshGradProblem<T>;

 public:
  FusedEigvalshGrad(const Problem& problem, int matrices)
      : Base(problem, matrices), da_(this->stream_of(problem.da, Problem::DA)) {}

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const auto& layout = this->layout_;
    const auto group = this->open(thread, number);
    this->for_each_column(thread, group, [&](int slot, int j) {
      this->columns(group, slot)[j] =
          this->problem_.dw.at(this->offset_of(group, Problem::DW)(slot))[j];
    });
    thread.barrier();
    this->finish(thread, group, da_, [&](int slot, int row, int k) {
      const Tile<E> v = layout.matrix(group.buffers[0], slot).tile(row, k);
      const auto dw = reinterpret_cast<const TileRow<Real<T>>*>(this->columns(group, slot))[k];
      return Tile<E>::of([&](int i, int j) { return v[i][j] * dw[j]; });
    });
  }

 private:
  MatrixStream<T> da_;
};

template <class T>
class FusedEighGrad : public FusedKernel<EighGradProblem<T>, T, 2, EigenpairFacts<Entry<T>>> {
  using Base = FusedKernel<EighGradProblem<T>, T, 2, EigenpairFacts<Entry<T>>>;
  using E = Entry<T>;
  using Problem = EighGradProblem<T>;
  using Group = typename Base::Group;

 public:
  FusedEighGrad(const Problem& problem, int matrices)
      : Base(problem, matrices),
        dv_(this->stream_of(problem.dv, Problem::DV)),
        da_(this->stream_of(problem.da, Problem::DA)) {}

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const Group group = this->open(thread, number);
    const auto work = this->read_work(thread, group, dv_, Problem::DV);  // dV, M, K, then V K
    const auto headroom = product_headroom<Real<T>>(this->layout_.n);
    read_columns(thread, group, 1 / headroom);
    work.replace([&] { return work.x.tile(work.own.row, work.own.column) * (1 / headroom); });
    work.adjoint_v_times();
    inspect(thread, group);
    work.replace(
        [&] { return couplings(work.v, work.x, this->columns(group, work.slot), work.own); });
    work.v_times();
    this->finish(thread, group, da_, this->work_tiles(group), headroom);
  }

 private:
  template <class Thread>
  GRADKERN_DEVICE void read_columns(const Thread& thread, const Group& group,
                                    Real<T> shrink) const {
    const Problem& problem = this->problem_;
    this->for_each_column(thread, group, [&](int slot, int j) {
      const auto offsets = problem.batch.offsets(group.first + slot);
      EigenpairFacts<E>& facts = this->columns(group, slot)[j];
      facts.value = problem.w.at(offsets[Problem::W])[j];
      facts.diagonal = problem.dw.at(offsets[Problem::DW])[j] * shrink;
    });
    thread.barrier();
  }

  template <class Thread>
  GRADKERN_DEVICE void inspect(const Thread& thread, const Group& group) const {
    const auto& layout = this->layout_;
    const Problem& problem = this->problem_;
    this->for_each_column(thread, group, [&](int slot, int j) {
      EigenpairFacts<E>* facts = this->columns(group, slot);
      const TiledMatrix<E> v = layout.matrix(group.buffers[0], slot);
      const auto dv = problem.dv.at(this->offset_of(group, Problem::DV)(slot));
      inspect_eigenpair(
          Alone{}, facts[j], layout.n, j, layout.matrix(group.buffers[1], slot)(j, j),
          problem.half_broadening > 0, [&](int i) { return facts[i].value; },
          [&](int row) { return v(row, j); }, [&](int row) { return load_entry(dv(row, j)); });
    });
    thread.barrier();
    this->report_status(thread, group);
  }

  GRADKERN_DEVICE Tile<E> couplings(const TiledMatrix<E>& v, const TiledMatrix<E>& m,
                                    const EigenpairFacts<E>* facts, TilePlace own) const {
    const Tile<E> straight = m.tile(own.row, own.column);
    const Tile<E> across = m.tile(own.column, own.row);
    return Tile<E>::of([&](int row, int column) {
      const int i = own.row * tile_size + row;
      const int j = own.column * tile_size + column;
      return coupling_entry(i, j, straight[row][column], across[column][row], facts[i], facts[j],
                            this->problem_.half_broadening, v);
    });
  }

  MatrixStream<const T> dv_;
  MatrixStream<T> da_;
};

}  // namespace gradkern::detail::device
