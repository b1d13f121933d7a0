#pragma once

// The names that the docs' fragments use without declaring them.

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

extern gk::CpuContext ctx;
extern gk::TensorView<float> x, y, dx, dy, tx, ty;
extern gk::TensorView<float> a, w, v, da, dw, dv, ta, tw, tv, out, dout;
extern gk::TensorView<std::int32_t> codes;
extern float* data;

extern Eigen::ThreadPool pool;
extern std::pmr::memory_resource& arena;

struct MyHalf {
  std::uint16_t bits;
};
struct MyRuntime;
struct MyContext;
struct MyMemory;
