// Joins the pieces of rows. A table has a total for each column of each bundle.

template <class T>
GRADKERN_LANE T in_lane(const Pack<T>& sum, int lane) {
  return sum[lane];
}
template <class T>
GRADKERN_LANE WideSum<T> in_lane(const WideSum<Pack<T>>& sum, int lane) {
  return {sum.small[lane], sum.huge[lane]};
}
template <class T>
GRADKERN_LANE DualSum<T> in_lane(const DualSum<Pack<T>>& sum, int lane) {
  return {sum.value[lane], in_lane(sum.tangent, lane)};
}
template <class T>
GRADKERN_LANE void set_lane(Pack<T>& sum, int lane, T value) {
  sum.raw[lane] = value;
}
template <class T>
GRADKERN_LANE void set_lane(WideSum<Pack<T>>& sum, int lane, WideSum<T> value) {
  set_lane(sum.small, lane, value.small);
  set_lane(sum.huge, lane, value.huge);
}
template <class T>
GRADKERN_LANE void set_lane(DualSum<Pack<T>>& sum, int lane, DualSum<T> value) {
  set_lane(sum.value, lane, value.value);
  set_lane(sum.tangent, lane, value.tangent);
}

/// Replaces the total of each piece with that of the pieces before it in its row, or after it.
template <class T, class Sum>
void join_pieces(const ScanPlan& plan, ExpSum<Pack<T>, Sum>* table, bool backwards) {
  constexpr int lanes = Pack<T>::width;
  using OneSum = decltype(in_lane(table->sum, 0));
  for (std::int64_t line = 0; line < plan.lines.count; ++line) {
    for (std::int64_t row = 0; row < (plan.across ? plan.side.extent : plan.columns); ++row) {
      auto carry = Carry<T, OneSum>::from(ExpSum<T, OneSum>::empty());
      for (std::int64_t done = 0; done < plan.pieces; ++done) {
        const std::int64_t piece = line * plan.pieces + (backwards ? plan.pieces - 1 - done : done);
        auto& entry = table[plan.across ? piece * plan.panels * plan.columns + row / lanes
                                        : piece / lanes * plan.columns + row];
        const int lane = static_cast<int>((plan.across ? row : piece) % lanes);
        const ExpSum<T, OneSum> total{entry.shift[lane], in_lane(entry.sum, lane)};
        set_lane(entry.shift, lane, carry.total.shift);
        set_lane(entry.sum, lane, carry.total.sum);
        carry.add(total);
      }
    }
  }
}
