// Built several times with a user's flags, each time with another -DCHECK=<name>, and linked into
// one program. The answers must survive the flags and the linker's choice among copies.

#include <bit>
#include <cstdint>
#include <cstdio>
#include <gradkern/gradkern.hpp>
#include <vector>

namespace gk = gradkern;

namespace {

// By their bits, because -ffast-math assumes that there are none.
constexpr std::uint32_t nan_bits = 0x7fc00000;
constexpr std::uint32_t minus_infinity_bits = 0xff800000;

float from_bits(std::uint32_t bits) {
  const volatile std::uint32_t hidden = bits;
  return std::bit_cast<float>(+hidden);
}

bool is_nan(float value) { return (std::bit_cast<std::uint32_t>(value) << 1) > 0xff000000; }

bool near(float got, double exact, double bound) {
  return !is_nan(got) && got - exact <= bound && exact - got <= bound;
}

gk::TensorView<float> view(std::vector<float>& values) { return {values.data(), {values.size()}}; }

constexpr double eps = 0x1p-23;

bool scans(gk::CpuContext& ctx) {
  std::vector<float> x(1 << 20, 0);
  std::vector<float> out(x.size());
  x[0] = from_bits(minus_infinity_bits);
  x.back() = from_bits(nan_bits);
  gk::logcumsumexp(ctx, view(x), view(out));
  const double log_count = 13.862941703848454;  // of 2^20 - 2
  if (!near(out[out.size() - 2], log_count, 64 * eps * log_count) || !is_nan(out.back()))
    return false;

  x = {from_bits(minus_infinity_bits), 1e6F, 1e6F};
  std::vector<float> dy = {1, 1, 1};
  out.resize(3);
  gk::logcumsumexp_grad(ctx, view(x), view(dy), view(out));
  return near(out[0], 0, 0) && near(out[1], 1.5, 192 * eps) && near(out[2], 0.5, 64 * eps);
}

bool averages(gk::CpuContext& ctx) {
  for (const float value : {0.1F, 3e38F}) {
    std::vector<float> x(1 << 20, value);
    if (!near(gk::mean(ctx, view(x)).data()[0], value, 8 * eps * value)) return false;
  }
  return true;
}

bool solves(gk::CpuContext& ctx) {
  const float a[] = {2e30F, 0, 1e30F, 2e30F, 1, 0, from_bits(nan_bits), 1};
  std::int32_t codes[2];
  const auto [w, v] =
      gk::eigh(ctx, gk::TensorView(a, {2, 2, 2}), {.status = gk::TensorView(codes, {2})});
  return near(w.data()[1], 3e30, 48e30 * eps) && near(v.data()[0], 0.70710678, 16 * eps) &&
         is_nan(w.data()[2]) && codes[0] == gk::status::ok &&
         codes[1] == gk::status::non_finite_input;
}

}  // namespace

bool CHECK(gk::CpuContext& ctx) {
  const bool right[] = {scans(ctx), averages(ctx), solves(ctx)};
  std::printf("%s on %s: logcumsumexp %d, mean %d, eigh %d\n", __func__,
              to_string(ctx.instruction_set()).c_str(), right[0], right[1], right[2]);
  return right[0] && right[1] && right[2];
}
