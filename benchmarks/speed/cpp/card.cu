// The card's memory, for native.py, and the time that it takes to copy or to fill an array.

#include <cstddef>
#include <exception>

#include "events.cuh"

extern "C" {

[[gnu::visibility("default")]] cudaError_t allocate(void** data, std::size_t bytes) {
  return cudaMalloc(data, bytes);
}

[[gnu::visibility("default")]] cudaError_t release(void* data) { return cudaFree(data); }

[[gnu::visibility("default")]] cudaError_t copy(void* to, const void* from, std::size_t bytes) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

[[gnu::visibility("default")]] const char* card_name() {
  static cudaDeviceProp properties;
  return cudaGetDeviceProperties(&properties, 0) == cudaSuccess ? properties.name : "A CUDA card";
}

[[gnu::visibility("default")]] const char* describe(cudaError_t error) {
  return cudaGetErrorString(error);
}

}  // extern "C"

double time_calls(const bench::Call* call) try {
  const auto bytes = static_cast<std::size_t>(call->arrays[0].shape[0]);
  const bool fill = call->is("fill");
  return bench::time_between_events(*call, [&](std::size_t i) {
    std::byte *from = call->data<std::byte>(0, i), *to = call->data<std::byte>(1, i);
    bench::check(fill ? cudaMemsetAsync(to, 1, bytes)
                      : cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice));
  });
} catch (const std::exception& error) {
  return bench::failed(error);
}
