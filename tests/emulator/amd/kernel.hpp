#pragma once

#include <memory>
#include <string>

#include "amd/code_object.hpp"

namespace emulator::amd {

std::unique_ptr<Kernel> make_kernel(CodeObject& code, const std::string& name, bool is_gfx10);

}  // namespace emulator::amd
