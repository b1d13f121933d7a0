// Control flow, and the instructions that a warp's lanes do together.
//
// Lanes that branch apart become paths. The one that is furthest behind runs, so they join again at
// the first instruction that they share.

#include "nvidia/warp.hpp"

#include <algorithm>
#include <cmath>

namespace emulator::nvidia {

constexpr u64 never = ~u64{0};

void Warp::start(const Program& program, const Launch& launch, u32 index, u32 group) {
  program_ = &program;
  // A kernel has thousands of registers, so they keep what the last one left.
  rows_.resize(std::max<std::size_t>(rows_.size(), program.rows), broadcast(~0U));
  predicates_.resize(std::max<std::size_t>(predicates_.size(), program.predicates));
  rows_[thread_x] = make_lanes([&](u32 lane) { return lane_count * index + lane; });
  rows_[threads_x] = broadcast(launch.threads);
  rows_[group_x] = broadcast(group);
  rows_[groups_x] = broadcast(launch.groups);
  private_bytes = program.private_bytes;
  private_memory.assign(lane_count * private_bytes, poison);
  pending_copies.clear();

  alive = make_mask([&](u32 lane) { return rows_[thread_x][lane] < launch.threads; });
  current_ = {0, alive};
  next_switch_ = never;
}

Stop Warp::run() {
  stop_ = Stop::none;
  for (u64 steps = 0; stop_ == Stop::none; ++steps) {
    if (current_.pc >= next_switch_) switch_path();
    const Instruction& instruction = program_->instructions[current_.pc];
    try {
      if (steps == most_steps) fault("an endless loop");
      step(instruction);
    } catch (const Fault& error) {
      fault(error.what(), ": ", instruction.text);
    }
  }
  return stop_;
}

void Warp::step(const Instruction& instruction) {
  active =
      current_.lanes & (test(instruction.guard) ^ (instruction.guard_is_negated ? all_lanes : 0));
  if (instruction.collective && active != alive && active != 0) {
    current_.blocked = true;
    return switch_path();
  }
  ++current_.pc;
  if (active != 0) instruction.execute(*this, instruction);
}

void Warp::jump(u64 target) {
  if (active == current_.lanes) {
    current_.pc = target;
  } else {
    current_.lanes &= ~active;
    set_aside({target, active});
  }
  if (!others_.empty()) switch_path();
}

void Warp::exit() {
  alive &= ~active;
  current_.lanes &= ~active;
  for (Path& path : others_) path.blocked = false;
  if (alive == 0) {
    stop_ = Stop::end;
  } else {
    switch_path();
  }
}

void Warp::set_aside(Path path) {
  const auto place = std::ranges::lower_bound(others_, path.pc, {}, &Path::pc);
  if (place != others_.end() && place->pc == path.pc) {
    *place = {path.pc, path.lanes | place->lanes};
  } else {
    others_.insert(place, path);
  }
}

void Warp::switch_path() {
  if (current_.lanes != 0) set_aside(current_);
  auto next = std::ranges::find(others_, false, &Path::blocked);
  if (next == others_.end()) fault("only some of a warp reached this");
  current_ = *next;
  next = others_.erase(next);
  next_switch_ = next == others_.end() ? never : next->pc;
}

namespace {

void require_whole_warp(const Warp& warp, const Operand& member_mask) {
  if (warp.read<u32>(member_mask)[std::countr_zero(warp.active)] != all_lanes) {
    fault("a mask of only some lanes is not known");
  }
}

/// d|p, a, lane, range, mask. The range has the last lane, and above it the bits that stay.
void shuffle(Warp& warp, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  if (operands.size() != 6) fault("unknown form");
  require_whole_warp(warp, operands[5]);
  const Lanes<u32> values = warp.read<u32>(operands[2]);
  const Lanes<u32> wanted = warp.read<u32>(operands[3]);
  if (warp.read<u32>(operands[4]) != broadcast(lane_count - 1)) fault("unknown range of lanes");
  warp.write(operands[0], make_lanes([&](u32 lane) {
               const u32 source = wanted[lane] % lane_count;
               return has_lane(warp.alive, source) ? values[source] : ~0U;
             }));
  warp.write(operands[1], all_lanes);
}

/// D = A B + C on the tensor cores, with A of 8 `Blocks` by 4, and B of 4 by 8. For each block of
/// eight rows, lane 4 g + t has A[g][t], and columns 2 t and 2 t + 1 of row g of C and of D. It
/// also has B[t][g].
template <u32 Blocks>
void multiply_matrices(Warp& warp, const Instruction& instruction) {
  const std::span operands(instruction.operands);
  const auto d = operands.first(2 * Blocks);
  const auto a = operands.subspan(2 * Blocks, Blocks);
  const Lanes<f64> b = warp.read<f64>(operands[3 * Blocks]);
  const auto c = operands.last(2 * Blocks);
  std::array<Lanes<f64>, 2 * Blocks> results;
  for (u32 i = 0; i < 2 * Blocks; ++i) {
    const Lanes<f64> left = warp.read<f64>(a[i / 2]);
    const Lanes<f64> sums = warp.read<f64>(c[i]);
    results[i] = make_lanes([&](u32 lane) {
      const u32 row = lane / 4;
      const u32 column = lane % 4 * 2 + i % 2;
      f64 sum = sums[lane];
      for (u32 k = 0; k < 4; ++k) sum = std::fma(left[4 * row + k], b[4 * column + k], sum);
      return sum;
    });
  }
  for (u32 i = 0; i < 2 * Blocks; ++i) warp.write(d[i], results[i]);
}

}  // namespace

void add_warp_instructions(InstructionSet& set) {
  set["bra"] = set["bra.uni"] = [](Warp& warp, const Instruction& instruction) {
    warp.jump(instruction.operands[0].value);
  };
  set["exit"] = [](Warp& warp, const Instruction&) { warp.exit(); };
  set["bar.sync"] = [](Warp& warp, const Instruction&) { warp.wait_at_barrier(); };
  set["bar.warp.sync"] = [](Warp& warp, const Instruction& instruction) {
    require_whole_warp(warp, instruction.operands[0]);
  };
  set["vote.sync.any.pred"] = [](Warp& warp, const Instruction& instruction) {
    require_whole_warp(warp, instruction.operands[2]);
    const bool any = (warp.test(instruction.operands[1]) & warp.active) != 0;
    warp.write(instruction.operands[0], any ? all_lanes : 0);
  };
  set["shfl.sync.idx.b32"] = shuffle;
  set["mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64"] = multiply_matrices<1>;
  set["mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"] = multiply_matrices<2>;
  set["clock64"] = [](Warp& warp, const Instruction& instruction) {
    static u64 cycles = 0;
    warp.write(instruction.operands[0], broadcast(cycles += 1'000'000));
  };
}

}  // namespace emulator::nvidia
