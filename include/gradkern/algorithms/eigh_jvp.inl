// ops/eigh_jvp.hpp has the formulas.

template <class T>
struct Derivative<EigvalshJvpProblem<T>> : DerivativeDefaults {
  using Problem = EigvalshJvpProblem<T>;
  using R = Real<T>;
  static constexpr double products = 1;  // half of one, and passes that cost as much

  /// v^H (L + L^H) v is twice the real part of v^H L v.
  struct WriteTangent {
    R headroom;

    GRADKERN_LANE void operator()(const Problem& problem, const auto& j) const {
      using E = decltype(j.diagonal());
      using Lane = LaneOf<E>;
      const Lane half =
          j.sum([](Lane total, const Row<E>& i) { return add_real_dot(total, i.v, i.x); });
      j.write(problem.tw, half * Lane(2 * headroom));
    }
  };

  GRADKERN_STEPS void run(auto& work, const Problem& problem) {
    const R headroom = headroom_for<R>(problem.n);
    work.triangle_times_v(problem.ta, 1 / headroom);
    work.each_column(WriteTangent{headroom});
  }
};

template <class T>
struct Derivative<EighJvpProblem<T>> : DerivativeDefaults {
  using Problem = EighJvpProblem<T>;
  using R = Real<T>;
  static constexpr double products = 2.5;  // H V, one triangle of V^H (H V), and V K
  static constexpr std::int32_t failure = status::repeated_eigenvalue;
  static constexpr int diagonal_of_m = 0;  // a note

  /// Judges a column of M, and moves its diagonal into a note.
  struct InspectColumn {
    GRADKERN_LANE void operator()(const Problem& /*problem*/, const auto& j) const {
      using Lane = decltype(j.w());
      j.set_note(diagonal_of_m, real(j.diagonal()));
      judge_column(j, has_finite_input(j), Mask<Lane>(false), zero_entry<Entry<T, Lane>>());
    }
  };

  /// K[i][j]. There is none where the tangent mixes the vectors of a repeated eigenvalue.
  struct Couple : EntryStep {
    static constexpr bool skew = true;
    static constexpr bool keeps_diagonal = true;

    template <class Lane, class E>
    GRADKERN_LANE E operator()(const Problem& problem, const Eigenpair<Lane>& i,
                               const Eigenpair<Lane>& j, E m_ij) const {
      const Lane gap = half_gap(i.w, j.w);
      const Mask<Lane> mixes =
          is_repeat(gap, problem.half_broadening) && largest_part(m_ij) != Lane(0);
      return select(mixes, not_a_number<E>(),
                    over_gap(m_ij * Lane(R{0.5F}), gap, problem.half_broadening));
    }
  };

  /// Writes tw[j], and completes a column of V K with K[j][j], which keeps the pivot real.
  struct FinishColumn {
    R headroom;

    GRADKERN_LANE void operator()(const Problem& problem, const auto& j) const {
      using Lane = decltype(j.w());
      using E = Entry<T, Lane>;
      if constexpr (is_complex<E>) {
        const Row<E> pivot = j.pivot();
        const E turn{Lane(0), -imag(conj(pivot.v) * pivot.x) / squared_magnitude(pivot.v)};
        j.change([&](const Row<E>& i) { return mul_add(i.v, turn, i.x); });
      }
      // A repeat spoils only its own columns of tv. Bad input spoils everything.
      const Mask<Lane> bad = j.worst_fault() == Lane(fault::bad_input);
      j.write(problem.tw, select(bad, quiet_nan<Lane>(), j.note(diagonal_of_m) * Lane(headroom)));
      if (j.needs(bad)) {
        j.change([&](const Row<E>& i) { return select(bad, not_a_number<E>(), i.x); });
      }
    }
  };

  GRADKERN_STEPS void run(auto& work, const Problem& problem) {
    const R headroom = headroom_for<R>(problem.n);
    work.to_eigenbasis(problem.ta, 1 / headroom);
    work.each_column(InspectColumn{});
    work.each_entry(Couple{});
    work.v_times();
    work.each_column(FinishColumn{headroom});
    work.store(problem.tv, headroom);
  }
};
