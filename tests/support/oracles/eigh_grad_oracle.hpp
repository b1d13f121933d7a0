#pragma once

#include <string>

#include "support/inputs/array.hpp"

namespace test {

/// The inputs of eigh_grad. Those of eigvalsh_grad are the same with dv zero.
struct GradientInputs {
  Array w;
  Array v;
  Array dw;
  Array dv;
};

/// Fails the test unless da is exactly Hermitian and agrees with the definition, and `status`, if
/// it isn't null, has the right codes. `call` is for the message.
void expect_gradient(const GradientInputs& inputs, double broadening, const Array& da,
                     const Array* status, const std::string& call);

}  // namespace test
