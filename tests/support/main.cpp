#include <gtest/gtest.h>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

/// Exits with CTest's code for "skipped" when no test ran, so a missing device is never a pass.
int main(int argc, char** argv) {
  constexpr int skipped = 77;
#if defined(__GLIBC__)
  // Keeps freed arrays for the next case; otherwise page faults take a third of the time.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
  testing::InitGoogleTest(&argc, argv);
  const int result = RUN_ALL_TESTS();
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  const bool all_skipped =
      all.skipped_test_count() > 0 && all.skipped_test_count() == all.test_to_run_count();
  return result == 0 && all_skipped ? skipped : result;
}
