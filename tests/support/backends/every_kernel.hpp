#pragma once

// For back ends that no emulator watches: with GRADKERN_REQUIRE_EVERY_KERNEL set, the run fails
// unless it launches every kernel that was compiled.

#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <typeinfo>

#include "gradkern/backends/device/runtime/context.hpp"

namespace test {

class UnlaunchedKernels {
 public:
  static std::set<std::string>& names() {
    static UnlaunchedKernels only;
    return only.names_;
  }

  ~UnlaunchedKernels() {
    if (std::getenv("GRADKERN_REQUIRE_EVERY_KERNEL") == nullptr || names_.empty()) return;
    for (const std::string& name : names_) {
      std::printf("never launched: %s\n",
                  abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
    }
    std::fflush(stdout);
    std::_Exit(3);
  }

 private:
  std::set<std::string> names_;
};

template <class Kernel>
inline const bool is_listed = UnlaunchedKernels::names().insert(typeid(Kernel).name()).second;

template <class Runtime>
struct Watched : Runtime {
  using Runtime::Runtime;

  template <class Kernel>
  void launch(const gradkern::LaunchShape& shape, const Kernel& kernel) const {
    if (is_listed<Kernel>) UnlaunchedKernels::names().erase(typeid(Kernel).name());
    Runtime::launch(shape, kernel);
  }
};

template <class Runtime>
using WatchedContext = gradkern::DeviceContext<Watched<Runtime>>;

}  // namespace test
