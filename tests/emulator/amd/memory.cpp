// Loads and stores. Each kind of memory is a struct that finds a lane's bytes.

#include <cstring>

#include "amd/wave.hpp"

namespace emulator::amd {
namespace {

/// The address in an instruction's vector operand, which has 32 or 64 bits, or is absent.
Lanes<u64> addresses_in(const Wave& wave, const Operand& operand, u32 half, u64 base) {
  if (operand.count == 2) {
    const Lanes<u64> wide = wave.read<u64>(operand, half);
    return make_lanes([&](u32 lane) { return base + wide[lane]; });
  }
  const Lanes<u32> narrow = wave.read<u32>(operand, half);
  return make_lanes([&](u32 lane) { return base + narrow[lane]; });
}

// `base` is what the instruction adds to each lane's address. `lane` counts the whole wavefront.

struct Global {
  static constexpr bool stores_data_first = false;
  static u64 base(const Wave& wave, const Instruction& instruction) {
    return wave.read_scalar<u64>(instruction.operands[2]);
  }
  static std::byte* at(Wave& wave, u32 /*lane*/, u64 address, std::size_t bytes) {
    return wave.global_memory->access(address, bytes);
  }
};

struct Local {
  static constexpr bool stores_data_first = false;
  static u64 base(const Wave& /*wave*/, const Instruction& /*instruction*/) { return 0; }
  static std::byte* at(Wave& wave, u32 /*lane*/, u64 address, std::size_t bytes) {
    return checked_access("local", wave.local_memory, static_cast<u32>(address), bytes);
  }
};

/// The compiler uses buffer instructions for nothing else.
struct Private {
  static constexpr bool stores_data_first = true;
  /// The scalar offset counts the bytes of all the lanes.
  static u64 base(const Wave& wave, const Instruction& instruction) {
    return wave.read_scalar<u32>(instruction.operands[3]) / (lane_count * wave.halves);
  }
  static std::byte* at(Wave& wave, u32 lane, u64 address, std::size_t bytes) {
    const std::span own(wave.private_memory.data() + lane * wave.private_bytes, wave.private_bytes);
    return checked_access("private", own, static_cast<u32>(address), bytes);
  }
};

struct Flat : Local {
  static std::byte* at(Wave& wave, u32 lane, u64 address, std::size_t bytes) {
    if (address >> 32 == local_aperture) return Local::at(wave, lane, address, bytes);
    if (address >> 32 == private_aperture) return Private::at(wave, lane, address, bytes);
    return Global::at(wave, lane, address, bytes);
  }
};

/// Which part of a register holds fewer than four bytes. A load into one half keeps the other.
enum class Part { whole, lower_half, upper_half };

/// `T` is what one register gets, and there are `Count` of them.
template <class Space, class T, u32 Count, Part Which = Part::whole>
void load_lanes(Wave& wave, u32 half, const Lanes<u64>& addresses, i64 offset, u32 first_register) {
  Lanes<u32>* rows = &wave.vectors[half][first_register];
  for_each_lane(wave.active(half), [&](u32 lane) {
    T values[Count];
    const u64 address = addresses[lane] + static_cast<u64>(offset);
    std::memcpy(values, Space::at(wave, 32 * half + lane, address, sizeof values), sizeof values);
    for (u32 i = 0; i < Count; ++i) {
      const auto word = static_cast<u32>(values[i]);
      u32& held = rows[i][lane];
      if (Which == Part::whole) held = word;
      if (Which == Part::lower_half) held = (held & 0xffff0000) | word;
      if (Which == Part::upper_half) held = (held & 0xffff) | word << 16;
    }
  });
}

template <class Space, class T, u32 Count, Part Which = Part::whole>
void store_lanes(Wave& wave, u32 half, const Lanes<u64>& addresses, i64 offset,
                 u32 first_register) {
  const Lanes<u32>* rows = &wave.vectors[half][first_register];
  for_each_lane(wave.active(half), [&](u32 lane) {
    T values[Count];
    for (u32 i = 0; i < Count; ++i) {
      values[i] = static_cast<T>(rows[i][lane] >> (Which == Part::upper_half ? 16 : 0));
    }
    const u64 address = addresses[lane] + static_cast<u64>(offset);
    std::memcpy(Space::at(wave, 32 * half + lane, address, sizeof values), values, sizeof values);
  });
}

template <class Space, class T, u32 Count = 1, Part Which = Part::whole>
void load(Wave& wave, const Instruction& instruction) {
  const u64 base = Space::base(wave, instruction);
  wave.for_each_half([&](u32 half) {
    load_lanes<Space, T, Count, Which>(wave, half,
                                       addresses_in(wave, instruction.operands[1], half, base),
                                       instruction.offsets[0], instruction.operands[0].number);
  });
}

template <class Space, class T, u32 Count = 1, Part Which = Part::whole>
void store(Wave& wave, const Instruction& instruction) {
  const u64 base = Space::base(wave, instruction);
  const Operand& data = instruction.operands[Space::stores_data_first ? 0 : 1];
  const Operand& address = instruction.operands[Space::stores_data_first ? 1 : 0];
  wave.for_each_half([&](u32 half) {
    store_lanes<Space, T, Count, Which>(wave, half, addresses_in(wave, address, half, base),
                                        instruction.offsets[0], data.number);
  });
}

/// Two accesses to local memory, whose offsets count `Stride` elements of `Count` words.
template <u32 Count, i64 Stride>
void add_pairs(InstructionSet& set, const std::string& suffix) {
  static constexpr i64 unit = 4 * Stride * Count;
  set["ds_read2" + suffix] = [](Wave& wave, const Instruction& instruction) {
    wave.for_each_half([&](u32 half) {
      const Lanes<u64> addresses = addresses_in(wave, instruction.operands[1], half, 0);
      for (const u32 i : {0U, 1U}) {
        load_lanes<Local, u32, Count>(wave, half, addresses, instruction.offsets[i] * unit,
                                      instruction.operands[0].number + i * Count);
      }
    });
  };
  set["ds_write2" + suffix] = [](Wave& wave, const Instruction& instruction) {
    wave.for_each_half([&](u32 half) {
      const Lanes<u64> addresses = addresses_in(wave, instruction.operands[0], half, 0);
      for (const u32 i : {0U, 1U}) {
        store_lanes<Local, u32, Count>(wave, half, addresses, instruction.offsets[i] * unit,
                                       instruction.operands[1 + i].number);
      }
    });
  };
}

/// The names of each size: u8, u16, and one to four words. Stores leave out the "u".
struct Names {
  std::string load;
  std::string store;
  std::array<std::string, 2> short_loads;
  std::array<std::string, 2> short_stores;
  std::array<std::string, 4> words;
  /// Before "_d16".
  std::string half_load;
};

template <class Space>
void add_space(InstructionSet& set, const Names& names) {
  set[names.load + names.short_loads[0]] = load<Space, u8>;
  set[names.load + names.short_loads[1]] = load<Space, u16>;
  set[names.store + names.short_stores[0]] = store<Space, u8>;
  set[names.store + names.short_stores[1]] = store<Space, u16>;
  set[names.load + names.half_load + "_d16"] = load<Space, u16, 1, Part::lower_half>;
  set[names.load + names.half_load + "_d16_hi"] = load<Space, u16, 1, Part::upper_half>;
  set[names.store + names.short_stores[0] + "_d16_hi"] = store<Space, u8, 1, Part::upper_half>;
  set[names.store + names.short_stores[1] + "_d16_hi"] = store<Space, u16, 1, Part::upper_half>;
  [&]<u32... Index>(std::integer_sequence<u32, Index...>) {
    ((set[names.load + names.words[Index]] = load<Space, u32, Index + 1>), ...);
    ((set[names.store + names.words[Index]] = store<Space, u32, Index + 1>), ...);
  }(std::make_integer_sequence<u32, 4>());
}

Names vector_memory_names(const std::string& space) {
  return {space + "_load_",
          space + "_store_",
          {"ubyte", "ushort"},
          {"byte", "short"},
          {"dword", "dwordx2", "dwordx3", "dwordx4"},
          "short"};
}

void load_scalars(Wave& wave, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  const u64 address = wave.read_scalar<u64>(operands[1]) + wave.read_scalar<u64>(operands[2]) +
                      static_cast<u64>(instruction.offsets[0]);
  const std::size_t bytes = std::size_t{4} * operands[0].count;
  std::memcpy(&wave.scalars[operands[0].number],
              wave.global_memory->access(address & ~u64{3}, bytes), bytes);
}

}  // namespace

void add_memory_instructions(InstructionSet& set) {
  add_space<Global>(set, vector_memory_names("global"));
  add_space<Flat>(set, vector_memory_names("flat"));
  add_space<Private>(set, vector_memory_names("buffer"));
  add_space<Local>(set, {"ds_read_",
                         "ds_write_",
                         {"u8", "u16"},
                         {"b8", "b16"},
                         {"b32", "b64", "b96", "b128"},
                         "u16"});
  add_pairs<1, 1>(set, "_b32");
  add_pairs<2, 1>(set, "_b64");
  add_pairs<1, 64>(set, "st64_b32");
  add_pairs<2, 64>(set, "st64_b64");
  for (const std::string size : {"", "x2", "x4", "x8", "x16"}) {
    set["s_load_dword" + size] = load_scalars;
  }
}

}  // namespace emulator::amd
