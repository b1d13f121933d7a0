// expect: the first argument must be a non-const context
#include "gradkern/gradkern.hpp"

namespace gk = gradkern;

void call(int not_a_context, gk::TensorView<float> x, gk::TensorView<float> y) {
  gk::mean(not_a_context, x, y);
}
