#pragma once

#include <sstream>
#include <stdexcept>

namespace emulator {

/// Something that a card would get wrong or that the emulator can't do. It ends the process.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fault(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Fault(message.str());
}

}  // namespace emulator
