// Replaces the whole heap, the context's default allocator included, to count or fail allocations.

#include <atomic>
#include <cstdlib>
#include <new>

#include "support/harness/every_call.hpp"

namespace {

std::atomic<long> allocations = 0;
/// The allocation that brings the count to this fails.
std::atomic<long> failing = 0;

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* data = nullptr;
  if (++allocations == failing || posix_memalign(&data, alignment, bytes) != 0) return nullptr;
  return data;
}

void* or_throw(void* data) { return data != nullptr ? data : throw std::bad_alloc(); }

}  // namespace

// Not inlined, or g++ takes the calls of `free` for mismatches.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, alignof(std::max_align_t));
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return or_throw(operator new(bytes, std::nothrow));
}
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(allocate(bytes, static_cast<std::size_t>(alignment)));
}
[[gnu::noinline]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::noinline]] void operator delete(void* data, std::size_t /*bytes*/) noexcept {
  std::free(data);
}
[[gnu::noinline]] void operator delete(void* data, std::align_val_t /*alignment*/) noexcept {
  std::free(data);
}
[[gnu::noinline]] void operator delete(void* data, std::size_t /*bytes*/,
                                       std::align_val_t /*alignment*/) noexcept {
  std::free(data);
}

namespace test {
namespace {

class Heap : public OperationTest {
 protected:
  /// Fails the first allocation of `work` on a new context, then the second on another, and so on.
  /// Each time, the same context must then give the checksum of an undisturbed one.
  void fail_each_allocation(const std::function<std::size_t(Device&)>& work) {
    const std::size_t expected = work(device());
    for (long spared = 0;; ++spared) {
      const std::unique_ptr<Device> cold = GetParam().backend->open(2, {});
      failing = allocations + spared + 1;
      try {
        const std::size_t got = work(*cold);
        failing = 0;
        EXPECT_EQ(got, expected);
        return;
      } catch (const std::bad_alloc&) {
        ++failures;
      }
      ASSERT_EQ(work(*cold), expected) << "after allocation " << spared << " failed";
    }
  }

  int failures = 0;
};

TEST_P(Heap, IsUntouchedByWarmCalls) {
  long when_cold = 0;
  for_each_call(type(), random(), [&](const Call& call) {
    HostCall prepared(call);
    const auto count = [&] {
      const long before = allocations;
      prepared.run(device());
      return allocations - before;
    };
    when_cold += count();
    EXPECT_EQ(count(), 0) << call.text << " of " << to_string(call.inputs[0]->shape());
  });
  EXPECT_GT(when_cold, 0) << "the count doesn't see the workspace";
}

TEST_P(Heap, AFailedAllocationLeavesTheContextUsable) {
  for_each_call(type(), random(), [&](const Call& call) {
    SCOPED_TRACE(call.text + " of " + to_string(call.inputs[0]->shape()));
    HostCall prepared(call);
    fail_each_allocation([&](Device& on) {
      prepared.run(on);
      return prepared.checksum();
    });
  });
  EXPECT_GT(failures, 0);
}

TEST_P(Heap, AFailedAllocationOfAResultLeavesTheContextUsable) {
  Array a = normal({2, 40, 40});
  const RawView view = view_of(a);
  fail_each_allocation([&](Device& on) {
    const RawTensor v = calls::eigh(on, view, {})[1];
    return checksum(v.bytes);
  });
  EXPECT_GE(failures, 3) << "w, v and the workspace";
}

INSTANTIATE_TEST_SUITE_P(, Heap, targets({Type::float32, Type::float64}), target_name);

}  // namespace
}  // namespace test
