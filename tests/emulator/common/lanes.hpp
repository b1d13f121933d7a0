#pragma once

// An instruction works on 32 lanes at once: a warp, or half of a wavefront of 64.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace emulator {

// The instruction sets' own names for their types.
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

/// The unsigned integer of T's size.
template <class T>
using Bits = std::tuple_element_t<std::countr_zero(sizeof(T)), std::tuple<u8, u16, u32, u64>>;

inline constexpr u32 lane_count = 32;

template <class T>
using Lanes = std::array<T, lane_count>;

/// A bit for each lane.
using LaneMask = u32;
inline constexpr LaneMask all_lanes = ~LaneMask{0};

constexpr bool has_lane(LaneMask mask, u32 lane) { return (mask & 1U << lane) != 0; }

template <class Visit>
void for_each_lane(LaneMask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<u32>(std::countr_zero(mask)));
}

/// `compute(lane)` for every lane, in a loop that the compiler can vectorise.
template <class Compute>
auto make_lanes(Compute compute) {
  Lanes<decltype(compute(0U))> lanes;
  for (u32 lane = 0; lane < lane_count; ++lane) lanes[lane] = compute(lane);
  return lanes;
}

template <class T>
Lanes<T> broadcast(T value) {
  return make_lanes([&](u32) { return value; });
}

template <class T>
Lanes<T> blend(LaneMask mask, const Lanes<T>& if_set, const Lanes<T>& if_clear) {
  return make_lanes([&](u32 lane) {
    const T set = if_set[lane];
    const T clear = if_clear[lane];
    return has_lane(mask, lane) ? set : clear;
  });
}

template <class Test>
LaneMask make_mask(Test test) {
  LaneMask mask = 0;
  for (u32 lane = 0; lane < lane_count; ++lane) mask |= LaneMask{test(lane)} << lane;
  return mask;
}

template <class Result, class... Sources, class Operation, class Read, std::size_t... Index>
auto apply_to_sources(Result (*)(Sources...), Operation operation, Read read,
                      std::index_sequence<Index...>) {
  const std::tuple sources{read(std::type_identity<Sources>{}, Index)...};
  const auto compute = [&](u32 lane) { return operation(std::get<Index>(sources)[lane]...); };
  if constexpr (std::is_same_v<Result, bool>) {
    return make_mask(compute);
  } else {
    return make_lanes(compute);
  }
}

template <class Result, class... Sources>
constexpr std::size_t source_count(Result (*)(Sources...)) {
  return sizeof...(Sources);
}

/// An instruction's meaning is a lambda of one lane's sources, whose types say how to read them.
/// This applies it to `read(type, index)`, and returns Lanes, or a LaneMask in place of bools.
template <class Operation, class Read>
auto apply_lanewise(Operation operation, Read read) {
  return apply_to_sources(+operation, operation, read,
                          std::make_index_sequence<source_count(+Operation{})>());
}

}  // namespace emulator
