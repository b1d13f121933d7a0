GRADKERN_LANE float exp(float x) { return __builtin_expf(x); }
GRADKERN_LANE double exp(double x) { return __builtin_exp(x); }
GRADKERN_LANE float log(float x) { return __builtin_logf(x); }
GRADKERN_LANE double log(double x) { return __builtin_log(x); }
GRADKERN_LANE float pow(float x, float p) { return __builtin_powf(x, p); }
GRADKERN_LANE double pow(double x, double p) { return __builtin_pow(x, p); }

template <class R, class Function>
GRADKERN_LANE Pack<R> map_lanes(Pack<R> x, Pack<R> y, const Function& function) {
  R results[Pack<R>::width];
  for (int lane = 0; lane < Pack<R>::width; ++lane) results[lane] = function(x[lane], y[lane]);
  return load(results);
}

#include "gradkern/math/matrix_function_steps.inl"

/// Calls `write(j, sample)` for each eigenvalue of a matrix. Returns whether all are in the domain.
template <SampleFor Use, class F, class R, class Write>
GRADKERN_LANE bool sample_eigenvalues(const F& f, int n, StridedVector<const R> w,
                                      const Write& write) {
  R largest = 0;
  for (int j = 0; j < n; ++j) largest = max(largest, abs(w[j]));
  bool inside = true;
  for (int j = 0; j < n; ++j) {
    const Sample<R> sampled = sample<Use>(f, w[j], n, largest);
    inside = inside && !is_nan(sampled.value);
    write(j, sampled);
  }
  return inside;
}

template <class R, class F>
void run(Target /*target*/, const CpuContext& context, const EigenvalueMap<R, F>& map) {
  constexpr std::int64_t cycles_per_value = 20;
  const auto map_range = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    for (std::int64_t matrix = begin; matrix < end; ++matrix) {
      R* const values = map.values + matrix * map.n;
      const bool inside = sample_eigenvalues<SampleFor::values>(
          map.f, map.n, map.w[matrix],
          [&](int j, Sample<R> sampled) { values[j] = sampled.value; });
      if (!inside && map.status.data != nullptr && map.status[matrix] == status::ok) {
        map.status[matrix] = status::outside_domain;
      }
    }
  };
  context.parallel_for(map.count, grain_for_cycles(map.n * cycles_per_value), map_range);
}

template <class T, class F>
void differentiate_lanes(const MatrixFunctionGradProblem<T, F>& problem, std::int64_t first,
                         const LaneGradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using Lane = Pack<R>;
  using P = Packed<Entry<T>>;
  const auto n = static_cast<int>(problem.n);
  LaneOffsets<R> lanes[5];
  find_lanes(problem.batch, first, lanes);
  Lane* const values = arrays.dw;
  for (int lane = 0; lane < Lane::width; ++lane) {
    const auto w = problem.w.at(lanes[problem.W].values[lane]);
    sample_eigenvalues<SampleFor::differences>(problem.f, n, w, [&](int j, Sample<R> sampled) {
      arrays.w[j].raw[lane] = sampled.at;
      values[j].raw[lane] = sampled.value;
    });
  }
  gather_direction(n, arrays, as_entries(problem.v), lanes[problem.V], as_entries(problem.dout),
                   lanes[problem.DOut]);
  const Mask<Lane> finite =
      to_eigenbasis(n, arrays) && all_finite(1, n, PackMatrix<Lane>{arrays.w, n, 1});

  const PackMatrix<P> k = arrays.first;
  Mask<Lane> inside = all_finite(1, n, PackMatrix<Lane>{values, n, 1});
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      const Lane slope = divided_difference<R>(problem.f, Sample<Lane>{arrays.w[j], values[j]},
                                               Sample<Lane>{arrays.w[i], values[i]});
      inside = inside && is_finite(slope);
      const P entry = k(i, j) * slope;
      k(i, j) = entry;
      k(j, i) = conj(entry);
    }
  }
  from_eigenbasis(n, k, arrays.v, arrays.second);
  const Lane factor = final_factor<R>(n, finite && inside);
  change_each(n, k, [&](P& entry) { entry = entry * factor; });
  scatter_matrix(n, as_entries(problem.da), lanes[problem.DA], k);
  scatter_status(problem.status, lanes[problem.Status], finite, !inside, status::outside_domain);
}

/// Multiplies the upper triangle of `arrays.first` by the divided differences. Returns whether they
/// are all finite.
template <class E, class F>
bool weigh_by_differences(const Team& team, int n, const GradientArrays<E>& arrays, const F& f) {
  using R = LaneOf<E>;
  using Samples = Sample<Pack<R>>;
  const R* const values = arrays.per_column;
  std::atomic<bool> all_inside = true;
  for_each_strip(team, n, [&](int first, int columns) {
    Mask<Pack<R>> inside(true);
    for (int j = first; j < first + columns; ++j) {
      E* const column = arrays.first[j];
      for (int i = 0; i <= j; i += width_of<E>) {
        const Pack<R> slope = divided_difference<R>(
            f, Samples{load(arrays.w + i), load(values + i)}, Samples{arrays.w[j], values[j]});
        inside = inside && is_finite(slope);
        store_entries(column + i, load_entries(column + i) * slope);
      }
    }
    if (!all(inside)) all_inside = false;
  });
  return all_inside;
}

template <class T, class F>
void differentiate_matrix(const MatrixFunctionGradProblem<T, F>& problem, std::int64_t matrix,
                          const Team& team, const GradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  const auto n = static_cast<int>(problem.n);
  const Offsets<5> at = problem.batch.offsets(matrix);
  const auto v = as_entries(problem.v).at(at[problem.V]);
  const auto da = as_entries(problem.da).at(at[problem.DA]);
  read_direction(team, n, arrays, v, as_entries(problem.dout).at(at[problem.DOut]));
  const bool finite =
      to_eigenbasis(team, n, arrays) && read_eigenvalues(n, arrays.w, problem.w.at(at[problem.W]));
  const auto keep = [&](int j, Sample<R> sampled) {
    arrays.w[j] = sampled.at;
    arrays.per_column[j] = sampled.value;
  };
  bool inside = finite && sample_eigenvalues<SampleFor::differences>(
                              problem.f, n, problem.w.at(at[problem.W]), keep);
  for (int j = n; inside && j % width_of<R> != 0; ++j) keep(j, {arrays.w[0], arrays.per_column[0]});
  inside = inside && weigh_by_differences(team, n, arrays, problem.f);
  if (problem.status != nullptr) {
    problem.status[at[problem.Status]] = status_of(finite, !inside, status::outside_domain);
  }
  if (!inside) return fill_with_nan(n, n, da);

  mirror_upper(team, n, arrays.first);
  from_eigenbasis(team, n, da, v, arrays, product_headroom<R>(n));
}

template <class T, class F>
void run(Target /*target*/, const CpuContext& context,
         const MatrixFunctionGradProblem<T, F>& problem) {
  differentiate<T>(context, problem, /*halves=*/7);
}
