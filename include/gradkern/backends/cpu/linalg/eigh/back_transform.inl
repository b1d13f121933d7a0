// Turns the eigenvectors of the tridiagonal matrix into those of the matrix that it came from.

/// Applies reflectors in blocks, each as I - W U^H, which takes two matrix products.
template <class E>
class BackTransform {
 public:
  BackTransform(Arena& arena, int n)
      : n_(n),
        block_(tuning::reflectors_per_block(n)),
        overlaps_(Columns<E>::take(arena, block_, block_)),
        w_(Columns<E>::take(arena, n, block_)),
        projections_(Columns<E>::take(arena, block_, n)) {}

  /// x = H[n - 1] ... H[1] x, where H[i] = I - taus[i] u u^H and u is column i of `reflectors`.
  void apply(const Team& team, Columns<E> reflectors, const E* taus, Columns<E> x) const {
    // The short block goes first, where the reflectors are short too.
    for (int first = 1, count = (n_ - 2) % block_ + 1; first < n_; first += count, count = block_) {
      const int rows = first + count - 1;
      const Columns<E> u = reflectors.from(0, first);
      multiply_by_adjoint(team, rows, u, count, u, count, overlaps_);
      for (int j = count - 1; j >= 0; --j) {
        copy_entries(w_[j], u[j], round_up(rows, width_of<E>));
        subtract_combination(rows, w_[j], w_.from(0, j + 1), overlaps_[j] + j + 1, count - 1 - j);
        scale_vector(rows, w_[j], taus[first + j]);
      }
      multiply_by_adjoint(team, rows, u, count, x, n_, projections_);
      multiply<E>(team, {.rows = rows,
                         .columns = n_,
                         .depth = count,
                         .a = w_,
                         .b = projections_,
                         .c = x,
                         .update = Update::subtract});
    }
  }

 private:
  /// result = u^H x
  static void multiply_by_adjoint(const Team& team, int rows, Columns<E> u, int u_columns,
                                  Columns<E> x, int x_columns, Columns<E> result) {
    multiply<E>(team, {.rows = u_columns,
                       .columns = x_columns,
                       .depth = rows,
                       .a = u.view().transposed(),
                       .b = x,
                       .c = result,
                       .conjugate_a = true});
  }

  int n_;
  int block_;
  Columns<E> overlaps_;
  Columns<E> w_;
  Columns<E> projections_;
};
