#pragma once

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gradkern/core/macros.hpp"

namespace gradkern {

/// A device, its driver or a vendor library failed, or lacks something that the call needs.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail::inline GRADKERN_FLAGS {

template <class Part>
void append(std::string& message, const Part& part) {
  if constexpr (std::convertible_to<Part, std::string_view>) {
    message += part;
  } else if constexpr (std::floating_point<Part>) {
    char digits[32];  // to_string would print a tiny number as 0.000000
    std::snprintf(digits, sizeof(digits), "%g", static_cast<double>(part));
    message += digits;
  } else {
    using std::to_string;
    message += to_string(part);
  }
}

/// Throws `Error` with the message "gradkern::<where>: <parts>".
template <class Error = std::invalid_argument, class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param): references would slow the callers
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* where, Parts... parts) {
  std::string message = "gradkern::";
  message.append(where).append(": ");
  (append(message, parts), ...);
#if defined(__cpp_exceptions)
  throw Error(message);
#else
  std::fprintf(stderr, "%s\n", message.c_str());
  std::abort();
#endif
}

}  // namespace detail::inline GRADKERN_FLAGS
}  // namespace gradkern
