// expect: a view of a temporary that owns its elements would dangle
#include <vector>

#include "gradkern/interop/as_view.hpp"

namespace gk = gradkern;

auto call() { return gk::as_view(std::vector<float>(4), {2, 2}); }
