#include <gtest/gtest.h>

#include <cstdio>
#include <map>
#include <string>
#include <utility>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "support/backends/device.hpp"

namespace {

class Missing : public testing::Test {
 public:
  explicit Missing(std::string reason) : reason_(std::move(reason)) {}

 private:
  void TestBody() override { GTEST_SKIP() << reason_; }
  std::string reason_;
};

/// Replaces the tests of each back end that this machine lacks with one skip, Missing.NAME.
void leave_out_missing_backends() {
  std::string filter = GTEST_FLAG_GET(filter);
  if (filter == "NoDevice.*") return;
  if (filter.empty() || filter.starts_with('-')) filter = std::string("*").append(filter);
  if (filter.find('-') == std::string::npos) filter += '-';
  bool any_present = false;
  for (const test::Backend& backend : test::backends()) {
    try {
      backend.open(1, {});
      any_present = true;
    } catch (const gradkern::DeviceError& error) {
      testing::RegisterTest(
          "Missing", backend.name, nullptr, nullptr, __FILE__, __LINE__,
          [reason = std::string(error.what())]() -> Missing* { return new Missing(reason); });
      filter.append(":*/").append(backend.name).append(":*/").append(backend.name).append("_*");
    }
  }
  GTEST_FLAG_SET(filter, any_present ? filter : "Missing.*");
}

/// Each test's own counts are among its properties in the XML report.
void print_what_the_budget_changed(const testing::UnitTest& all) {
  std::map<std::string, int> cases;
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      const testing::TestResult& result = *suite.GetTestInfo(j)->result();
      for (int k = 0; k < result.test_property_count(); ++k) {
        cases[result.GetTestProperty(k).key()] += std::stoi(result.GetTestProperty(k).value());
      }
    }
  }
  if (cases.empty()) return;
  std::printf("To fit the budget, %d cases were shrunk and %d left out.\n", cases["shrunk"],
              cases["left_out"]);
}

}  // namespace

/// Exits with CTest's code for "skipped" when no test ran, so a missing device is never a pass.
int main(int argc, char** argv) {
  constexpr int skipped = 77;
#if defined(__GLIBC__)
  // Keeps freed arrays for the next case; otherwise page faults take a third of the time.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
  testing::InitGoogleTest(&argc, argv);
  leave_out_missing_backends();
  const int result = RUN_ALL_TESTS();
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  print_what_the_budget_changed(all);
  const bool all_skipped =
      all.skipped_test_count() > 0 && all.skipped_test_count() == all.test_to_run_count();
  return result == 0 && all_skipped ? skipped : result;
}
