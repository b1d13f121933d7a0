#pragma once

// cuSOLVER, for the eigenpairs of large matrices. The first call makes its handle.

#include <cusolverDn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "gradkern/algorithms/slices.hpp"
#include "gradkern/backends/cuda/data_type.cuh"
#include "gradkern/backends/cuda/runtime.cuh"
#include "gradkern/backends/device/linalg/tuning.hpp"

namespace gradkern::detail::cuda {

inline void check(cusolverStatus_t status, const char* call) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    fail<DeviceError>(Runtime::name, call, " failed with cusolverStatus_t ", int{status});
  }
}

class Solver {
 public:
  /// In one call. cuSOLVER's workspace is about seven times the matrices' own bytes, and a slice is
  /// far under its limit of 2^31 entries.
  template <class T>
  static std::int64_t most_matrices(int n, std::int64_t count) {
    using namespace device::tuning;
    if (cusolver_takes_one_by_one<T>(n, count)) return 1;
    return matrices_within<T>(slice_bytes, n, std::min(count, most_matrices_for_cusolver));
  }

  template <class T>
  std::int64_t eigh_workspace(const Runtime& runtime, bool vectors, int n, std::int64_t count) {
    if (!solver_) open(runtime);
    const Sizes sizes = sizes_for<T>(mode(vectors), n, count);
    host_workspace_.resize(std::max(host_workspace_.size(), sizes.host));
    return static_cast<std::int64_t>(sizes.device);
  }

  /// Replaces packed column-major matrices with their eigenvectors.
  template <class T>
  void eigh(const Runtime& runtime, bool vectors, int n, std::int64_t count, T* matrices,
            Real<T>* values, int* failed, std::byte* workspace) {
    const auto bytes = static_cast<std::size_t>(eigh_workspace<T>(runtime, vectors, n, count));
    // Some releases read their workspace before writing it.
    Runtime::check(cudaMemsetAsync(workspace, 0, bytes, runtime.stream()), "clearing a workspace");
    solve(mode(vectors), n, count, matrices, values, failed, workspace, bytes);
  }

 private:
  static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

  /// Of the workspaces, in bytes.
  struct Sizes {
    std::size_t device = 0;
    std::size_t host = 0;
  };

  static cusolverEigMode_t mode(bool vectors) {
    return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  }

#if CUSOLVER_VERSION >= 11701  // CUDA 12.6.2

  template <class T>
  Sizes sizes_for(cusolverEigMode_t job, int n, std::int64_t count) {
    Sizes sizes;
    check(cusolverDnXsyevBatched_bufferSize(solver_.get(), parameters_.get(), job, lower, n,
                                            data_type<T>, nullptr, n, data_type<Real<T>>, nullptr,
                                            data_type<T>, &sizes.device, &sizes.host, count),
          "cusolverDnXsyevBatched_bufferSize");
    return sizes;
  }

  template <class T>
  void solve(cusolverEigMode_t job, int n, std::int64_t count, T* matrices, Real<T>* values,
             int* failed, std::byte* workspace, std::size_t bytes) {
    check(cusolverDnXsyevBatched(solver_.get(), parameters_.get(), job, lower, n, data_type<T>,
                                 matrices, n, data_type<Real<T>>, values, data_type<T>, workspace,
                                 bytes, host_workspace_.data(), host_workspace_.size(), failed,
                                 count),
          "cusolverDnXsyevBatched");
  }

#else

  // Here the only batched solver is Jacobi's method, so a matrix by itself goes to Xsyevd.

  /// The size query and the solver for T, and a null pointer to cuSOLVER's name for T.
  template <class T>
  static auto jacobi() {
    if constexpr (data_type<T> == CUDA_R_32F) {
      return std::tuple(cusolverDnSsyevjBatched_bufferSize, cusolverDnSsyevjBatched,
                        static_cast<float*>(nullptr));
    } else if constexpr (data_type<T> == CUDA_R_64F) {
      return std::tuple(cusolverDnDsyevjBatched_bufferSize, cusolverDnDsyevjBatched,
                        static_cast<double*>(nullptr));
    } else if constexpr (data_type<T> == CUDA_C_32F) {
      return std::tuple(cusolverDnCheevjBatched_bufferSize, cusolverDnCheevjBatched,
                        static_cast<cuComplex*>(nullptr));
    } else {
      return std::tuple(cusolverDnZheevjBatched_bufferSize, cusolverDnZheevjBatched,
                        static_cast<cuDoubleComplex*>(nullptr));
    }
  }

  /// By default it converges to the machine's epsilon, and sorts the eigenvalues.
  syevjInfo_t jacobi_parameters() {
    if (!jacobi_parameters_) {
      syevjInfo_t parameters = nullptr;
      check(cusolverDnCreateSyevjInfo(&parameters), "cusolverDnCreateSyevjInfo");
      jacobi_parameters_.reset(parameters, cusolverDnDestroySyevjInfo);
    }
    return jacobi_parameters_.get();
  }

  template <class T>
  Sizes sizes_for(cusolverEigMode_t job, int n, std::int64_t count) {
    Sizes sizes;
    if (count == 1) {
      check(cusolverDnXsyevd_bufferSize(solver_.get(), parameters_.get(), job, lower, n,
                                        data_type<T>, nullptr, n, data_type<Real<T>>, nullptr,
                                        data_type<T>, &sizes.device, &sizes.host),
            "cusolverDnXsyevd_bufferSize");
      return sizes;
    }
    int elements = 0;
    check(std::get<0>(jacobi<T>())(solver_.get(), job, lower, n, nullptr, n, nullptr, &elements,
                                   jacobi_parameters(), static_cast<int>(count)),
          "syevjBatched_bufferSize");
    return {static_cast<std::size_t>(elements) * sizeof(T), 0};
  }

  template <class T>
  void solve(cusolverEigMode_t job, int n, std::int64_t count, T* matrices, Real<T>* values,
             int* failed, std::byte* workspace, std::size_t bytes) {
    if (count == 1) {
      return check(
          cusolverDnXsyevd(solver_.get(), parameters_.get(), job, lower, n, data_type<T>, matrices,
                           n, data_type<Real<T>>, values, data_type<T>, workspace, bytes,
                           host_workspace_.data(), host_workspace_.size(), failed),
          "cusolverDnXsyevd");
    }
    using Pointer = std::tuple_element_t<2, decltype(jacobi<T>())>;
    check(std::get<1>(jacobi<T>())(
              solver_.get(), job, lower, n, reinterpret_cast<Pointer>(matrices), n, values,
              reinterpret_cast<Pointer>(workspace), static_cast<int>(bytes / sizeof(T)), failed,
              jacobi_parameters(), static_cast<int>(count)),
          "syevjBatched");
  }

  std::shared_ptr<syevjInfo> jacobi_parameters_;

#endif

  void open(const Runtime& runtime) {
    cusolverDnParams_t parameters = nullptr;
    check(cusolverDnCreateParams(&parameters), "cusolverDnCreateParams");
    parameters_.reset(parameters, cusolverDnDestroyParams);
    cusolverDnHandle_t handle = nullptr;
    check(cusolverDnCreate(&handle), "cusolverDnCreate");
    std::shared_ptr<cusolverDnContext> solver(handle, cusolverDnDestroy);
    check(cusolverDnSetStream(handle, runtime.stream()), "cusolverDnSetStream");
    solver_ = std::move(solver);
  }

  // shared_ptr hides the deleter, so a program that never comes here need not link the library.
  std::shared_ptr<cusolverDnContext> solver_;
  std::shared_ptr<cusolverDnParams> parameters_;
  std::vector<std::byte> host_workspace_;
};

}  // namespace gradkern::detail::cuda
