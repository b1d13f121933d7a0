// Our side on the CPU. FAMILY names a function of operations.hpp, and ELEMENT its type.

#include "gradkern/gradkern.hpp"

#include <exception>

#include "operations.hpp"

double time_calls(const bench::Call* call) try {
  static gk::CpuContext context(call->threads);
  using enum gk::InstructionSet;
  for (const gk::InstructionSet set : {baseline, avx2, avx512}) {
    if (call->has_variant(to_string(set))) context.set_instruction_set(set);
  }
  const auto time = [&](const auto& body) { return call->time([&] { body(0); }); };
  return bench::FAMILY<ELEMENT>(context, *call, time);
} catch (const std::exception& error) {
  return bench::failed(error);
}
