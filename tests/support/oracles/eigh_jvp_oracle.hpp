#pragma once

#include <string>
#include <vector>

#include "support/inputs/array.hpp"

namespace test {

/// Fails the test unless `outputs` agree with the definition. They are tw, tv and the status, or
/// for finite inputs tw alone. `call` is for the message.
void expect_tangents(const Array& w, const Array& v, const Array& ta, double broadening,
                     const std::vector<Array>& outputs, const std::string& call);

}  // namespace test
