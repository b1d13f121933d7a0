#pragma once

// The GPU's clock: events on CUDA's default stream.

#include <cuda_runtime.h>

#include <cstddef>
#include <stdexcept>

#include "call.hpp"

namespace bench {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

/// Made once and never destroyed, since CUDA may shut down before a static's destructor runs.
template <class T>
T& kept() {
  static T* const object = new T;
  return *object;
}

struct Events {
  cudaEvent_t start = nullptr, stop = nullptr;

  Events() {
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
  }
};

/// Keeps the device busy while the host queues the calls, so that none waits for its launch.
static __global__ void hold_stream(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

/// The seconds that the device spends on `body(copy)`, for all the repeats.
template <class Body>
double time_between_events(const Call& call, const Body& body) {
  constexpr long long cycles_to_queue_a_call = 50000;  // 25 microseconds at 2 GHz
  const Events& events = kept<Events>();
  hold_stream<<<1, 1>>>((call.repeats + 1) * cycles_to_queue_a_call);
  check(cudaEventRecord(events.start));
  for (std::size_t i = 0; i < static_cast<std::size_t>(call.repeats); ++i) {
    body((call.first_copy + i) % call.copies);
  }
  check(cudaEventRecord(events.stop));
  check(cudaEventSynchronize(events.stop));
  check(cudaGetLastError());
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, events.start, events.stop));
  return milliseconds / 1e3;
}

}  // namespace bench
