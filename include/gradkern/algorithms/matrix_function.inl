// ops/matrix_function.hpp has the formulas.

/// Solves an EigenvalueMap for one matrix.
template <class Team, class R, class F>
GRADKERN_LANE void map_eigenvalues(const Team& team, const EigenvalueMap<R, F>& map,
                                   std::int64_t matrix) {
  const StridedVector<R> w = map.w[matrix];
  const R largest = team.maximum(map.n, [&](int j) { return abs(w[j]); });
  const int outside = team.sum(map.n, [&](int j) {
    const R value = sample<SampleFor::values>(map.f, w[j], map.n, largest).value;
    map.values[matrix * map.n + j] = value;
    return is_nan(value) ? 1 : 0;
  });
  std::int32_t* const code = map.status[matrix].data;
  if (team.leads && outside > 0 && code != nullptr && *code == status::ok) {
    *code = status::outside_domain;
  }
}

template <class T, class F>
struct Derivative<MatrixFunctionGradProblem<T, F>> : DerivativeDefaults {
  using Problem = MatrixFunctionGradProblem<T, F>;
  using R = Real<T>;
  static constexpr double products = 3.5;  // two whole, two triangles, and D
  static constexpr std::int32_t failure = status::outside_domain;
  // The notes hold a Sample.
  static constexpr int at = 0;
  static constexpr int value = 1;

  /// Samples f at w[j], and judges the column of M.
  struct SampleColumn {
    GRADKERN_LANE void operator()(const Problem& problem, const auto& j) const {
      using Lane = decltype(j.w());
      const Lane w = j.w();
      const Lane largest = j.maximum([](const Row<Entry<T, Lane>>& i) { return abs(i.w); });
      Sample<Lane> sampled{w, w};
      for (int lane = 0; lane < j.matrices; ++lane) {
        const Sample<R> one = sample<SampleFor::differences>(
            problem.f, get_lane(w, lane), static_cast<int>(problem.n), get_lane(largest, lane));
        set_lane(sampled.at, lane, one.at);
        set_lane(sampled.value, lane, one.value);
      }
      j.set_note(at, sampled.at);
      j.set_note(value, sampled.value);
      judge_column(j, has_finite_input(j), is_nan(sampled.value), j.diagonal());
    }
  };

  /// D[i][j] M[i][j]
  struct WeighByDifference : EntryStep {
    template <class Lane, class E>
    GRADKERN_LANE E operator()(const Problem& problem, const Eigenpair<Lane>& i,
                               const Eigenpair<Lane>& j, E m_ij) const {
      const Lane slope = divided_difference<R>(problem.f, Sample<Lane>{i.notes[at], i.notes[value]},
                                               Sample<Lane>{j.notes[at], j.notes[value]});
      return select(is_finite(slope), m_ij * slope, not_a_number<E>());
    }
  };

  GRADKERN_STEPS void run(auto& work, const Problem& problem) {
    const R headroom = headroom_for<R>(problem.n);
    work.to_eigenbasis(problem.dout, 1 / headroom);
    work.each_column(SampleColumn{});
    work.each_entry(WeighByDifference{});
    work.from_eigenbasis(problem.da, headroom);
  }
};
