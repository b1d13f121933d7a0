// Packs agree with plain arithmetic on every instruction set.

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "gradkern/gradkern.hpp"

#define GRADKERN_KERNELS "cpu/simd_checks.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"

namespace {

using gradkern::InstructionSet;

class Simd : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    if (!is_supported(GetParam())) GTEST_SKIP() << "this processor lacks the instruction set";
  }

  template <class Check>
  static void expect_no_mismatch(const Check& count_mismatches) {
    int mismatches = -1;
    gradkern::detail::cpu::dispatch(GetParam(),
                                    [&](auto target) { mismatches = count_mismatches(target); });
    EXPECT_EQ(mismatches, 0);
  }
};

TEST_P(Simd, ConvertsEvery16BitValueAndEveryTie) {
  expect_no_mismatch([](auto target) { return conversion_errors(target, gradkern::float16{}); });
  expect_no_mismatch([](auto target) { return conversion_errors(target, gradkern::bfloat16{}); });
}

TEST_P(Simd, PartialLoadsAndStoresTouchOnlyTheirElements) {
  expect_no_mismatch([](auto target) { return partial_access_errors(target, float{}); });
  expect_no_mismatch([](auto target) { return partial_access_errors(target, double{}); });
  expect_no_mismatch(
      [](auto target) { return partial_access_errors(target, gradkern::float16{}); });
}

TEST_P(Simd, TransposesAndReduces) {
  expect_no_mismatch([](auto target) { return shuffle_errors(target, float{}); });
  expect_no_mismatch([](auto target) { return shuffle_errors(target, double{}); });
}

TEST_P(Simd, ClassifiesSpecialValues) {
  expect_no_mismatch([](auto target) { return classification_errors(target, float{}); });
  expect_no_mismatch([](auto target) { return classification_errors(target, double{}); });
}

INSTANTIATE_TEST_SUITE_P(, Simd,
                         testing::Values(InstructionSet::baseline, InstructionSet::avx2,
                                         InstructionSet::avx512),
                         [](const auto& set) { return to_string(set.param); });

}  // namespace
