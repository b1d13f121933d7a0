#include <concepts>

#include "gradkern/hip.hpp"

namespace gk = gradkern;

// Checked in each architecture's compiler pass.
static_assert(gk::Context<gk::HipContext>);
static_assert(std::same_as<gk::element_traits<__half>::format, gk::float16>);
static_assert(std::same_as<gk::element_traits<hip_bfloat16>::format, gk::bfloat16>);

#if defined(__gfx90a__)
static_assert(gk::detail::hip::Wavefront::width == 64);
#elif defined(__gfx1030__)
static_assert(gk::detail::hip::Wavefront::width == 32);
#endif
