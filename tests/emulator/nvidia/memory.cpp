// Loads, stores and copies. Each state space is a struct that finds a lane's bytes. PTX calls a
// work-group's memory "shared", and a thread's "local".

#include "nvidia/warp.hpp"

namespace emulator::nvidia {
namespace {

// Where the spaces lie among generic addresses.
constexpr u64 local_window = u64{1} << 60;
constexpr u64 private_window = u64{2} << 60;

struct Global {
  static std::byte* at(Warp& warp, u32 /*lane*/, u64 address, std::size_t bytes) {
    return warp.global_memory->access(address, bytes);
  }
};

struct Local {
  static std::byte* at(Warp& warp, u32 /*lane*/, u64 address, std::size_t bytes) {
    return checked_access("local", warp.local_memory, static_cast<u32>(address), bytes);
  }
};

struct Private {
  static std::byte* at(Warp& warp, u32 lane, u64 address, std::size_t bytes) {
    const std::span own(warp.private_memory.data() + lane * warp.private_bytes, warp.private_bytes);
    return checked_access("private", own, static_cast<u32>(address), bytes);
  }
};

struct Arguments {
  static std::byte* at(Warp& warp, u32 /*lane*/, u64 address, std::size_t bytes) {
    return checked_access("argument", warp.arguments, address, bytes);
  }
};

struct Generic {
  static std::byte* at(Warp& warp, u32 lane, u64 address, std::size_t bytes) {
    const u64 window = address >> 32 << 32;
    if (window == local_window) return Local::at(warp, lane, address, bytes);
    if (window == private_window) return Private::at(warp, lane, address, bytes);
    return Global::at(warp, lane, address, bytes);
  }
};

Lanes<u64> addresses_in(const Warp& warp, const Operand& operand) {
  const Lanes<u64> bases = warp.read<u64>(operand);
  const u64 offset = operand.kind == Operand::Kind::constant ? 0 : operand.value;
  return make_lanes([&](u32 lane) { return bases[lane] + offset; });
}

/// An access must be aligned to its whole size.
template <class Space>
std::byte* access(Warp& warp, u32 lane, u64 address, std::size_t bytes) {
  if (address % bytes != 0) fault("misaligned: ", bytes, " bytes at an odd ", address % bytes);
  return Space::at(warp, lane, address, bytes);
}

template <class Space, class T, u32 Count>
void load(Warp& warp, const Instruction& instruction) {
  const Lanes<u64> addresses = addresses_in(warp, instruction.operands[Count]);
  std::array<Lanes<T>, Count> values{};
  const auto fetch = [&](u32 lane) {
    const std::byte* from = access<Space>(warp, lane, addresses[lane], Count * sizeof(T));
    for (u32 i = 0; i < Count; ++i) std::memcpy(&values[i][lane], from + i * sizeof(T), sizeof(T));
  };
  if (std::is_same_v<Space, Arguments> && addresses == broadcast(addresses[0])) {
    fetch(0);  // much the commonest load
    for (Lanes<T>& lanes : values) lanes = broadcast(lanes[0]);
  } else {
    for_each_lane(warp.active, fetch);
  }
  for (u32 i = 0; i < Count; ++i) warp.write(instruction.operands[i], values[i]);
}

template <class Space, class T, u32 Count>
void store(Warp& warp, const Instruction& instruction) {
  const Lanes<u64> addresses = addresses_in(warp, instruction.operands[0]);
  std::array<Lanes<T>, Count> values;
  for (u32 i = 0; i < Count; ++i) values[i] = warp.read<T>(instruction.operands[1 + i]);
  for_each_lane(warp.active, [&](u32 lane) {
    std::byte* to = access<Space>(warp, lane, addresses[lane], Count * sizeof(T));
    for (u32 i = 0; i < Count; ++i) std::memcpy(to + i * sizeof(T), &values[i][lane], sizeof(T));
  });
}

template <class Space, class T, u32 Count>
void add_access(InstructionSet& set, const std::string& space) {
  const std::string prefix = space + (Count == 1 ? "" : ".v" + std::to_string(Count));
  const std::string size = std::to_string(8 * sizeof(T));
  for (const std::string kind : {".b", ".u", ".s", ".f"}) {
    const std::string suffix = (prefix + kind).append(size);
    set["ld" + suffix] = load<Space, T, Count>;
    if (!std::is_same_v<Space, Arguments>) set["st" + suffix] = store<Space, T, Count>;
  }
  if constexpr (Count == 1)
    set["ld" + prefix + ".s" + size] = load<Space, std::make_signed_t<T>, 1>;
  if constexpr (Count > 1) set.erase("ld" + prefix + ".s" + size);
}

template <class Space, class... T>
void add_sizes(InstructionSet& set, const std::string& space) {
  ((add_access<Space, T, 1>(set, space), add_access<Space, T, 2>(set, space),
    add_access<Space, T, 4>(set, space)),
   ...);
}

template <class Space>
void add_space(InstructionSet& set, const std::string& space) {
  add_sizes<Space, u8, u16, u32, u64>(set, space);
}

void start_copies(Warp& warp, const Instruction& instruction) {
  if (instruction.operands.size() != 3) fault("unknown form");
  const Lanes<u64> to = addresses_in(warp, instruction.operands[0]);
  const Lanes<u64> from = addresses_in(warp, instruction.operands[1]);
  const std::size_t bytes = instruction.operands[2].value;
  for_each_lane(warp.active, [&](u32 lane) {
    std::byte* local = access<Local>(warp, lane, to[lane], bytes);
    warp.pending_copies.push_back(
        {lane, local, access<Global>(warp, lane, from[lane], bytes), bytes});
    // On a card it may arrive at once, so nothing may count on what was there.
    std::fill_n(local, bytes, poison);
  });
}

void finish_copies(Warp& warp, const Instruction& /*instruction*/) {
  const auto is_awaited = [&](const Warp::PendingCopy& copy) {
    return has_lane(warp.active, copy.lane);
  };
  for (const Warp::PendingCopy& copy : warp.pending_copies) {
    if (is_awaited(copy)) std::memcpy(copy.to, copy.from, copy.bytes);
  }
  std::erase_if(warp.pending_copies, is_awaited);
}

}  // namespace

void add_memory_instructions(InstructionSet& set) {
  add_space<Global>(set, ".global");
  add_space<Global>(set, ".global.nc");
  add_space<Local>(set, ".shared");
  add_space<Private>(set, ".local");
  add_space<Arguments>(set, ".param");
  add_space<Generic>(set, "");

  set["cvta.global.u64"] = set["cvta.to.global.u64"] = lanewise([](u64 a) { return a; });
  set["cvta.shared.u64"] = lanewise([](u64 a) { return a + local_window; });
  set["cvta.local.u64"] = lanewise([](u64 a) { return a + private_window; });
  set["cvta.to.shared.u64"] = lanewise([](u64 a) { return a - local_window; });
  set["cvta.to.local.u64"] = lanewise([](u64 a) { return a - private_window; });

  set["cp.async.ca.shared.global"] = set["cp.async.cg.shared.global"] = start_copies;
  set["cp.async.wait_all"] = finish_copies;
  set["prefetch.global.L2"] = [](Warp& warp, const Instruction& instruction) {
    const Lanes<u64> addresses = addresses_in(warp, instruction.operands[0]);
    for_each_lane(warp.active, [&](u32 lane) { Global::at(warp, lane, addresses[lane], 1); });
  };
}

}  // namespace emulator::nvidia
