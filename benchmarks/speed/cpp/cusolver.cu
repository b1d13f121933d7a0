// cuSOLVER's three Hermitian eigensolvers, called directly on packed matrices.

#include <cusolverDn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "events.cuh"

namespace bench {
namespace {

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
// So many matrices fill the card. For more, one call's workspace runs to tens of gigabytes.
constexpr std::int64_t most_in_a_call = 16384;

void succeed(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw std::runtime_error("cuSOLVER returned status " + std::to_string(status));
}

struct Handles {
  cusolverDnHandle_t solver = nullptr;
  cusolverDnParams_t parameters = nullptr;
  syevjInfo_t jacobi = nullptr;

  Handles() {
    succeed(cusolverDnCreate(&solver));
    succeed(cusolverDnCreateParams(&parameters));
    succeed(cusolverDnCreateSyevjInfo(&jacobi));
  }
};

template <class T>
auto allocate(std::size_t count) {
  void* data = nullptr;
  check(cudaMalloc(&data, std::max<std::size_t>(count, 1) * sizeof(T)));
  return std::unique_ptr<T, decltype(&cudaFree)>(static_cast<T*>(data), &cudaFree);
}

/// Times `solve(matrices, values, count)` on the whole batch, `step` matrices at a time. It
/// overwrites its input, so it gets a copy in v, whose time is taken off.
template <class T, class R>
double time_in_place(const Call& call, std::int64_t step, const auto& solve) {
  const std::int64_t count = call.options[0], n = call.options[1];
  const auto bytes = static_cast<std::size_t>(count * n * n) * sizeof(T);
  const auto restore = [&](std::size_t i) {
    check(cudaMemcpyAsync(call.data<T>(2, i), call.data<T>(0, i), bytes, cudaMemcpyDefault));
  };
  const double copying = time_between_events(call, restore);
  const double both = time_between_events(call, [&](std::size_t i) {
    restore(i);
    for (std::int64_t first = 0; first < count; first += step) {
      solve(call.data<T>(2, i) + first * n * n, call.data<R>(1, i) + first * n,
            static_cast<int>(std::min(step, count - first)));
    }
  });
  return std::max(both - copying, 0.0);
}

template <class T, class R>
double time_routine(const Call& call, cudaDataType type, auto jacobi_size, auto jacobi) {
  const cudaDataType real = sizeof(R) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const auto mode = call.is("eigh") ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const auto step = static_cast<int>(std::min(call.options[0], most_in_a_call));
  const auto n = static_cast<int>(call.options[1]);
  const Handles& h = kept<Handles>();
  const auto info = allocate<int>(static_cast<std::size_t>(step));

  if (call.has_variant("syevjBatched")) {
    int size = 0;
    succeed(jacobi_size(h.solver, mode, lower, n, nullptr, n, nullptr, &size, h.jacobi, step));
    const auto workspace = allocate<T>(static_cast<std::size_t>(size));
    return time_in_place<T, R>(call, step, [&](T* a, R* w, int count) {
      succeed(jacobi(h.solver, mode, lower, n, a, n, w, workspace.get(), size, info.get(), h.jacobi,
                     count));
    });
  }

  const bool batched = call.has_variant("XsyevBatched");
  std::size_t bytes = 0, host_bytes = 0;
  succeed(batched
              ? cusolverDnXsyevBatched_bufferSize(h.solver, h.parameters, mode, lower, n, type,
                                                  nullptr, n, real, nullptr, type, &bytes,
                                                  &host_bytes, step)
              : cusolverDnXsyevd_bufferSize(h.solver, h.parameters, mode, lower, n, type, nullptr,
                                            n, real, nullptr, type, &bytes, &host_bytes));
  const auto workspace = allocate<std::byte>(bytes);
  std::vector<std::byte> host(host_bytes);
  return time_in_place<T, R>(call, batched ? step : 1, [&](T* a, R* w, int count) {
    succeed(batched ? cusolverDnXsyevBatched(h.solver, h.parameters, mode, lower, n, type, a, n,
                                             real, w, type, workspace.get(), bytes, host.data(),
                                             host_bytes, info.get(), count)
                    : cusolverDnXsyevd(h.solver, h.parameters, mode, lower, n, type, a, n, real, w,
                                       type, workspace.get(), bytes, host.data(), host_bytes,
                                       info.get()));
  });
}

}  // namespace
}  // namespace bench

/// The options are the number of matrices, their order, and their type: 0 to 3 for S, D, C and Z.
double time_calls(const bench::Call* call) try {
  using bench::time_routine;
  switch (call->options[2]) {
    case 0:
      return time_routine<float, float>(*call, CUDA_R_32F, &cusolverDnSsyevjBatched_bufferSize,
                                        &cusolverDnSsyevjBatched);
    case 1:
      return time_routine<double, double>(*call, CUDA_R_64F, &cusolverDnDsyevjBatched_bufferSize,
                                          &cusolverDnDsyevjBatched);
    case 2:
      return time_routine<cuComplex, float>(*call, CUDA_C_32F, &cusolverDnCheevjBatched_bufferSize,
                                            &cusolverDnCheevjBatched);
    default:
      return time_routine<cuDoubleComplex, double>(
          *call, CUDA_C_64F, &cusolverDnZheevjBatched_bufferSize, &cusolverDnZheevjBatched);
  }
} catch (const std::exception& error) {
  return bench::failed(error);
}
