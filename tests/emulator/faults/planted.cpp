// Does the one thing wrong that its argument names. With "none", it exits with 0.

#if defined(__CUDACC__)
#include <gradkern/cuda.cuh>
using Context = gradkern::CudaContext;
#else
#include <gradkern/hip.hpp>
using Context = gradkern::HipContext;
#endif

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int threads = 128;

/// Reverses `data` by way of local memory.
struct Reverse {
  static constexpr int max_threads = threads;
  int* data;
  int load_offset;
  int local_offset;
  int threads_at_barrier;

  template <class Thread>
  __device__ void operator()(const Thread& thread, std::int64_t /*group*/) const {
    int* local = static_cast<int*>(thread.local_memory());
    local[thread.index() + local_offset] = data[thread.index() + load_offset];
    if (thread.index() < threads_at_barrier) thread.barrier();
    data[thread.index()] = local[threads - 1 - thread.index()];
  }
};

/// gradkern has no use for atomics, so the emulators don't know them.
struct Count {
  static constexpr int max_threads = threads;
  int* data;

  template <class Thread>
  __device__ void operator()(const Thread& /*thread*/, std::int64_t /*group*/) const {
    atomicAdd(data, 1);
  }
};

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string fault = arguments[1];
  Context context;
  gradkern::Tensor<int, Context> data(context, {threads});
  std::vector<int> values(threads);
  for (int i = 0; i < threads; ++i) values[static_cast<std::size_t>(i)] = i;

  const gradkern::LaunchShape shape{1, threads, threads * sizeof(int)};
  const Reverse kernel{.data = data.data(),
                       .load_offset = fault == "global" ? 1 : 0,
                       .local_offset = fault == "local" ? 1 : 0,
                       .threads_at_barrier = fault == "race"      ? 0
                                             : fault == "barrier" ? threads / 2
                                                                  : threads};
  data.copy_from_host(values);
  context.launch(shape, kernel);
  if (fault == "instruction") context.launch(shape, Count{data.data()});
  if (data.to_host() == std::vector(values.rbegin(), values.rend())) return 0;
  std::puts("wrong result");
  return 1;
}
