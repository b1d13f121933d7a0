// Passes one context to the builds of checks.cpp.

#include <gradkern/gradkern.hpp>

namespace gk = gradkern;

bool unoptimised(gk::CpuContext& ctx);
bool fast_math(gk::CpuContext& ctx);
bool native(gk::CpuContext& ctx);

int main() {
  using enum gk::InstructionSet;
  gk::CpuContext ctx;
  bool right = true;
  for (const gk::InstructionSet set : {baseline, avx2, avx512}) {
    if (!gk::is_supported(set)) continue;
    ctx.set_instruction_set(set);
    for (const auto check : {unoptimised, fast_math, native}) right = check(ctx) && right;
  }
  return right ? 0 : 1;
}
