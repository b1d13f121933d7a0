#include "support/inputs/random.hpp"

#include <algorithm>
#include <utility>

namespace test {

Dims Random::permutation(int count) {
  Dims order;
  for (int i = 0; i < count; ++i) {
    order.push_back(i);
    std::swap(order[i], order[below(i + 1)]);
  }
  return order;
}

Dims Random::shape(int rank, Index limit) {
  Dims extents = permutation(rank);
  for (const Index axis : permutation(rank)) {
    const Index longest =
        rank > 5 ? pick<Index>({2, 3, 3, 5}) : pick<Index>({3, 9, 9, 70, 1200, limit});
    extents[axis] = between(1, std::min(longest, limit));
    limit /= extents[axis];
  }
  return extents;
}

int Random::rank(int lowest, int highest) {
  return static_cast<int>(between(lowest, one_in(5) ? highest : std::min(lowest + 3, highest)));
}

}  // namespace test
