/// Flattened, because g++ would otherwise make a call for each eigenvalue.
template <class R, class F>
[[gnu::flatten]] void map_range(const EigenvalueMap<R, F>& map, std::int64_t begin,
                                std::int64_t end) {
  for (std::int64_t matrix = begin; matrix < end; ++matrix)
    map_eigenvalues(OneThread{}, map, matrix);
}

template <class R, class F>
void run(Target /*target*/, const CpuContext& context, const EigenvalueMap<R, F>& map) {
  constexpr std::int64_t cycles_per_value = 20;
  context.parallel_for(
      map.count, grain_for_cycles(map.n * cycles_per_value),
      [&](std::int64_t begin, std::int64_t end, int /*worker*/) { map_range(map, begin, end); });
}

template <class T, class F>
void run(Target target, const CpuContext& context, const MatrixFunctionProblem<T, F>& problem) {
  const ComposedFunction<T, F> composed(problem, tuning::slice_bytes);
  const Workspace workspace = context.workspace(composed.workspace_bytes());
  composed.run(workspace.slice(), [&](const auto& step) { run(target, context, step); });
}
