// expect: an mdspan needs a strided layout
#include "gradkern/interop/as_view.hpp"

namespace gk = gradkern;

struct Scaled {
  using element_type = float;
  using reference = float;
  static constexpr int rank() { return 1; }
  float* data_handle() const;
  int extent(int axis) const;
  int stride(int axis) const;
};

auto call(const Scaled& span) { return gk::as_view(span); }
