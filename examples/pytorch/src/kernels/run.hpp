#pragma once

// `run`, for the CPU or, under nvcc, for CUDA. The files beside this one instantiate it.

#if defined(__CUDACC__)
#include <gradkern/cuda.cuh>
#include <map>
#include <utility>
#else
#include <gradkern/gradkern.hpp>
#endif

#include "../calls.hpp"

namespace gradkern_torch {

#if defined(__CUDACC__)

using Here = CudaStream;

/// cuSOLVER's and cuBLAS's handles take milliseconds to make, and each is bound to a stream.
inline auto& vendor_handles(const CudaStream& stream) {
  using Handles = std::remove_reference_t<decltype(std::declval<gk::CudaContext>().vendor())>;
  thread_local std::map<std::pair<int, void*>, Handles> handles;
  return handles[{stream.device, stream.handle}];
}

/// A context lasts for one call, so that its workspace goes back to PyTorch's cache.
template <class Place, class Call>
void run(Place& place, const Call& call) {
  gk::CudaContext context(static_cast<cudaStream_t>(place.handle), place.allocator);
  auto& handles = vendor_handles(place);
  std::swap(context.vendor(), handles);
  std::visit([&](const auto& chosen) { chosen(context); }, call);
  std::swap(context.vendor(), handles);
}

#else

using Here = gk::CpuContext;

template <class Place, class Call>
void run(Place& place, const Call& call) {
  std::visit([&](const auto& chosen) { chosen(place); }, call);
}

#endif

}  // namespace gradkern_torch
