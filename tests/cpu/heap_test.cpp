// The typed suites watch the context's allocator. This watches the rest of the heap.

#include <atomic>
#include <cstdlib>
#include <new>

#include "support/make_calls.hpp"
#include "support/matrix_families.hpp"

namespace {

std::atomic<long> allocations = 0;

}  // namespace

// Not inlined, or g++ takes the calls of `free` for mismatches.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes + (bytes == 0 ? 1 : 0));
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* data = operator new(bytes, std::nothrow)) return data;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::noinline]] void operator delete(void* data, std::size_t /*bytes*/) noexcept {
  std::free(data);
}

namespace test {
namespace {

class Heap : public OperationTest {
 protected:
  void expect_untouched_when_warm(const Call& call) {
    Call counted = call;
    counted.invoke = [&](Device& on, const Call::Views& views) {
      call.invoke(on, views);
      const long before = allocations;
      call.invoke(on, views);
      EXPECT_EQ(allocations - before, 0) << last_call();
    };
    const long at_start = allocations;
    run(counted);
    EXPECT_GT(allocations, at_start) << "the harness allocates, so the count can't stand still";
  }
};

TEST_P(Heap, IsUntouchedByWarmStreamingCalls) {
  for (const Dims& shape : {Dims{4, 4}, {1, 600000}, {700, 900}, {200000, 3}}) {
    const Array x = filled(shape, 1);
    for (const int axis : {0, 1}) {
      const Array dy = filled({shape[1 - axis]}, 1);
      expect_untouched_when_warm(logcumsumexp(x, {.axis = axis}, shape));
      expect_untouched_when_warm(logcumsumexp_grad(x, x, {.axis = axis}));
      expect_untouched_when_warm(logcumsumexp_jvp(x, x, {.axis = axis}, shape));
      expect_untouched_when_warm(mean(x, {.axes = {axis}}, dy.shape()));
      expect_untouched_when_warm(mean_grad(dy, {.axes = {axis}}, shape));
    }
    const Array dy = filled({std::min(shape[0], shape[1])}, 1);
    expect_untouched_when_warm(diagonal(x, {}, dy.shape()));
    expect_untouched_when_warm(diagonal_grad(dy, {}, shape));
  }
}

TEST_P(Heap, IsUntouchedByWarmMatrixCalls) {
  for (const Dims& sizes : {Dims{1, 3}, {5000, 3}, {100, 20}, {1, 40}, {9, 100}, {1, 300}}) {
    const Array a = matrix_batch(type(), {sizes[0]}, sizes[1], random());
    const std::vector<Array> outputs = run(eigh(a));
    expect_untouched_when_warm(eigh(a));
    expect_untouched_when_warm(eigvalsh(a));
    expect_untouched_when_warm(eigvalsh_grad(outputs[1], outputs[0]));
    expect_untouched_when_warm(eigh_grad(outputs[0], outputs[1], outputs[0], a));
  }
}

INSTANTIATE_TEST_SUITE_P(, Heap, targets({Type::float32}), target_name);

}  // namespace
}  // namespace test
