/// A team of one, for steps that are written for a team of threads with one line of a matrix.
struct OneThread {
  /// Whether this thread writes the team's results.
  static constexpr bool leads = true;

  GRADKERN_LANE void barrier() const {}
  GRADKERN_LANE bool any_in_step(bool condition) const { return condition; }

  template <class Visit>
  GRADKERN_LANE void for_each(int count, Visit visit) const {
    GRADKERN_UNROLL_BY(1)
    for (int i = 0; i < count; ++i) visit(i);
  }

  template <class Visit>
  GRADKERN_LANE auto sum(int count, Visit visit) const {
    decltype(visit(0)) total = 0;
    for_each(count, [&](int i) { total += visit(i); });
    return total;
  }

  /// The largest `read(i)` for i < count, or 0.
  template <class Read>
  GRADKERN_LANE auto maximum(int count, Read read) const {
    decltype(read(0)) largest = 0;
    GRADKERN_UNROLL_BY(2)
    for (int i = 0; i < count; ++i) largest = max(largest, read(i));
    return largest;
  }
};
