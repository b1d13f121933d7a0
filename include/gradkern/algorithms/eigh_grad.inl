// ops/eigh_grad.hpp has the formulas.

template <class T>
struct Derivative<EigvalshGradProblem<T>> : DerivativeDefaults {
  static constexpr double products = 0.5;  // one triangle
  static constexpr bool needs_x = false;

  GRADKERN_STEPS void run(auto& work, const EigvalshGradProblem<T>& problem) {
    work.weigh_eigenvectors(problem.da, problem.dw);
  }
};

template <class T>
struct Derivative<EighGradProblem<T>> : DerivativeDefaults {
  using Problem = EighGradProblem<T>;
  using R = Real<T>;
  static constexpr double products = 2.5;  // V^H G, V K, and one triangle of (V K) V^H
  static constexpr std::int32_t failure = status::repeated_eigenvalue;

  /// Turns a column of dv into that of G.
  struct CorrectForPhase {
    GRADKERN_LANE void operator()(const Problem& /*problem*/, const auto& j) const {
      using Lane = decltype(j.w());
      using E = Complex<Lane>;
      const Lane turn =
          j.sum([](Lane total, const Row<E>& i) { return total + imag(conj(i.v) * i.x); });
      if (!j.needs(turn != Lane(0))) return;
      const Row<E> pivot = j.pivot();
      // Dividing by the conjugate, not the real part, stays finite for a v with other phases.
      const E quotient = pivot.v * (turn / squared_magnitude(pivot.v));
      const E corrected{pivot.x.re + quotient.im, pivot.x.im - quotient.re};
      j.change([&](const Row<E>& i) { return select(i.index == pivot.index, corrected, i.x); });
    }
  };

  /// A repeated eigenvalue does no harm unless the loss uses its eigenvector.
  GRADKERN_LANE static auto uses_repeat(const Problem& problem, const auto& j) {
    using Lane = decltype(j.w());
    const Lane multiplicity = j.sum([&](Lane total, const Row<Entry<T, Lane>>& i) {
      const Mask<Lane> repeat = is_repeat(half_gap(i.w, j.w()), problem.half_broadening);
      return total + select(repeat, Lane(1), Lane(0));
    });
    const Mask<Lane> repeated = multiplicity > Lane(1);
    if (!j.needs(repeated)) return repeated;
    const Lane largest = j.largest_in(problem.dv);
    return repeated && largest != Lane(0);
  }

  /// Judges a column of M, and sets K[j][j].
  struct InspectColumn {
    R shrink;

    GRADKERN_LANE void operator()(const Problem& problem, const auto& j) const {
      using Lane = decltype(j.w());
      using E = Entry<T, Lane>;
      const Lane dw = j.read(problem.dw);
      const Mask<Lane> undefined = j.may_repeat() ? uses_repeat(problem, j) : Mask<Lane>(false);
      judge_column(j, has_finite_input(j) && is_finite(dw), undefined,
                   make_entry<E>(dw * Lane(shrink)));
    }
  };

  /// K[i][j], from M[i][j] and M[j][i].
  struct Couple : EntryStep {
    static constexpr bool reads_transpose = true;
    static constexpr bool keeps_diagonal = true;

    template <class Lane, class E>
    GRADKERN_LANE E operator()(const Problem& problem, const Eigenpair<Lane>& i,
                               const Eigenpair<Lane>& j, E m_ij, E m_ji) const {
      const Lane quarter(R{0.25F});
      return over_gap(mul_add(m_ij, quarter, conj(m_ji) * -quarter), half_gap(i.w, j.w),
                      problem.half_broadening);
    }
  };

  GRADKERN_STEPS void run(auto& work, const Problem& problem) {
    const R headroom = headroom_for<R>(problem.n);
    work.load(problem.dv, 1 / headroom);
    if constexpr (ComplexFormat<T>) work.each_column(CorrectForPhase{});
    work.adjoint_v_times();
    work.each_column(InspectColumn{1 / headroom});
    work.each_entry(Couple{});
    work.from_eigenbasis(problem.da, headroom);
  }
};
