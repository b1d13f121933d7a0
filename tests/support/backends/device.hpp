#pragma once

// The seam between the tests, which the host compiler builds once, and tests/calls/, which each
// back end's compiler builds. Element types and contexts cross it as run-time values.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "gradkern/core/allocator.hpp"
#include "gradkern/core/dims.hpp"

namespace test {

namespace gk = gradkern;
using gk::Dims;
using Index = std::int64_t;

/// `packed8` is eight bytes at any address, and `aligned16` sixteen at a multiple of 16.
enum class Type {
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  uint8,
  int32,
  packed8,
  aligned16
};

/// A TensorView of device memory.
struct RawView {
  Type type;
  void* data;
  Dims shape;
  Dims strides;
};

/// The host's copy of a Tensor that an operation returned.
struct RawTensor {
  Dims shape;
  std::vector<std::byte> bytes;
};

/// One context.
class Device {
 public:
  virtual ~Device() = default;
  virtual gk::Allocator allocator() const = 0;
  virtual void copy_from_host(void* to, const void* from, std::size_t bytes) const = 0;
  virtual void copy_to_host(void* to, const void* from, std::size_t bytes) const = 0;
  virtual void synchronize() const = 0;
  virtual bool has_double() const = 0;
};

struct Backend {
  const char* name;
  /// The most elements that it gets through in a moment. Larger cases shrink or are left out.
  Index budget;
  /// Whether it is a CpuContext, which heeds `threads`.
  bool on_host;
  /// Whether its kernels were built for the type.
  bool (*takes)(Type type);
  /// Throws gk::DeviceError if this machine can't run it.
  std::unique_ptr<Device> (*open)(int threads, const gk::Allocator& allocator);
};

/// Those of support/backends/backends.hpp.
[[gnu::visibility("default")]] const std::vector<Backend>& backends();

}  // namespace test
