// The scan across the chunks of split rows. A table has a total for each column of each task.

/// Puts `value` in one lane of `sum`, and returns what was there.
template <class T>
GRADKERN_LANE T exchange_lane(Pack<T>& sum, int lane, T value) {
  const T old = sum[lane];
  sum.raw[lane] = value;
  return old;
}
template <class T>
GRADKERN_LANE WideSum<T> exchange_lane(WideSum<Pack<T>>& sum, int lane, WideSum<T> value) {
  return {exchange_lane(sum.small, lane, value.small), exchange_lane(sum.huge, lane, value.huge)};
}
template <class T>
GRADKERN_LANE DualSum<T> exchange_lane(DualSum<Pack<T>>& sum, int lane, DualSum<T> value) {
  return {exchange_lane(sum.value, lane, value.value),
          exchange_lane(sum.tangent, lane, value.tangent)};
}

/// Replaces each chunk's partial total with the total of the chunks before it, or after it.
template <class T, class Sum>
void scan_partial_totals(const ScanPlan& plan, ExpSum<Pack<T>, Sum>* table, bool backwards) {
  constexpr int lanes = Pack<T>::width;
  using OneSum = decltype(exchange_lane(table->sum, 0, {}));
  for (std::int64_t line = 0; line < plan.lines.count; ++line) {
    for (std::int64_t row = 0; row < (plan.across ? plan.side.extent : plan.columns); ++row) {
      auto carry = Carry<T, OneSum>::from(ExpSum<T, OneSum>::empty());
      for (std::int64_t done = 0; done < plan.chunks; ++done) {
        const std::int64_t chunk = line * plan.chunks + (backwards ? plan.chunks - 1 - done : done);
        auto& entry = table[plan.across ? chunk * plan.row_sets * plan.columns + row / lanes
                                        : chunk / lanes * plan.columns + row];
        const int lane = static_cast<int>((plan.across ? row : chunk) % lanes);
        carry.add({exchange_lane(entry.shift, lane, carry.total.shift),
                   exchange_lane(entry.sum, lane, carry.total.sum)});
      }
    }
  }
}
