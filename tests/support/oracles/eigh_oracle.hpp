#pragma once

#include <string>

#include "gradkern/ops/eigh.hpp"
#include "support/inputs/array.hpp"

namespace test {

/// The results of eigh, or of eigvalsh if `v` is null, or only `w` and `v` if `status` is.
struct EighOutputs {
  const Array& w;
  const Array* v;
  const Array* status;
};

/// The first way in which the outputs break the contract, or an empty string.
std::string find_eigh_fault(const Array& a, gk::Uplo uplo, const EighOutputs& outputs);

}  // namespace test
