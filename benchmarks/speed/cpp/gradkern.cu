// Our side on CUDA. FAMILY names a function of operations.hpp, and ELEMENT its type.

#include <exception>
#include <string_view>

#include "events.cuh"
#include "gradkern/cuda.cuh"
#include "operations.hpp"

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

namespace bench {
namespace {

template <class T>
double time_operation(const Call& call) {
  const auto time = [&](const auto& body) { return time_between_events(call, body); };
  if constexpr (std::string_view(NAME_OF(FAMILY)) == "eigh") {
    // Large matrices then get the solver that HIP and XPU use, in place of cuSOLVER.
    using WithoutLibraries = gk::DeviceContext<gk::detail::cuda::RuntimeWithoutLibraries>;
    if (call.has_variant("no_libraries")) return solver<T>(kept<WithoutLibraries>(), call, time);
  }
  return FAMILY<T>(kept<gk::CudaContext>(), call, time);
}

}  // namespace
}  // namespace bench

double time_calls(const bench::Call* call) try {
  return bench::time_operation<ELEMENT>(*call);
} catch (const std::exception& error) {
  return bench::failed(error);
}
