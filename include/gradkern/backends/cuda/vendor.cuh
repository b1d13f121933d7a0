#pragma once

// cuSOLVER and cuBLAS, for large matrices. Each handle is made by the first call that needs it.

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "gradkern/backends/cuda/runtime.cuh"
#include "gradkern/backends/device/eigenbasis/product.hpp"

namespace gradkern {
namespace detail::cuda {

inline void check(cusolverStatus_t status, const char* call) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    fail<DeviceError>(Runtime::name, call, " failed with cusolverStatus_t ", int{status});
  }
}

inline void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail<DeviceError>(Runtime::name, call, " failed with cublasStatus_t ", int{status});
  }
}

template <class T>
inline constexpr cudaDataType data_type =
    ComplexFormat<T> ? (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F)
                     : (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F);

class Solver {
 public:
  /// In one call. cuSOLVER's workspace is about seven times the matrices' own bytes, and its
  /// limits (2^31 entries, some 32,000 matrices) are far above this.
  template <class T>
  static std::int64_t most_matrices(int n, std::int64_t count) {
    // For large matrices, the batched algorithm starts at the cost of several single ones.
    if (n > (sizeof(T) == 4 ? 256 : 128) && count <= 6) return 1;
    constexpr std::int64_t batch_bytes = std::int64_t{128} << 20;
    return std::clamp<std::int64_t>(batch_bytes / (std::int64_t{sizeof(T)} * n * n), 1,
                                    std::min<std::int64_t>(count, 4096));
  }

  template <class T>
  std::int64_t eigh_workspace(const Runtime& runtime, bool vectors, int n, std::int64_t count) {
    if (!solver_) open(runtime);
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    check(cusolverDnXsyevBatched_bufferSize(solver_.get(), parameters_.get(), mode(vectors),
                                            CUBLAS_FILL_MODE_LOWER, n, data_type<T>, nullptr, n,
                                            data_type<Real<T>>, nullptr, data_type<T>,
                                            &device_bytes, &host_bytes, count),
          "cusolverDnXsyevBatched_bufferSize");
    host_workspace_.resize(std::max(host_workspace_.size(), host_bytes));
    return static_cast<std::int64_t>(device_bytes);
  }

  /// Replaces packed column-major matrices with their eigenvectors.
  template <class T>
  void eigh(const Runtime& runtime, bool vectors, int n, std::int64_t count, T* matrices,
            Real<T>* values, int* failed, std::byte* workspace) {
    const auto bytes = static_cast<std::size_t>(eigh_workspace<T>(runtime, vectors, n, count));
    // Some releases read their workspace before writing it.
    Runtime::check(cudaMemsetAsync(workspace, 0, bytes, runtime.stream()), "clearing a workspace");
    check(cusolverDnXsyevBatched(solver_.get(), parameters_.get(), mode(vectors),
                                 CUBLAS_FILL_MODE_LOWER, n, data_type<T>, matrices, n,
                                 data_type<Real<T>>, values, data_type<T>, workspace, bytes,
                                 host_workspace_.data(), host_workspace_.size(), failed, count),
          "cusolverDnXsyevBatched");
  }

 private:
  static cusolverEigMode_t mode(bool vectors) {
    return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  }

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

class Blas {
 public:
  /// Takes packed matrices and no weights or factor. A conjugated factor lies in the other order
  /// than `out`.
  template <class T>
  void multiply(const Runtime& runtime, device::MatrixProduct<T> product) {
    if (!blas_) open(runtime);
    const bool turned = device::is_row_major(product.out.first);
    if (turned) {  // cuBLAS is column-major, so it computes out^T = right^T left^T
      product.out = transposed(product.out);
      product.left = transposed(std::exchange(product.right, transposed(product.left)));
      std::swap(product.conjugate_left, product.conjugate_right);
    }
    const int n = product.n;
    const int width = product.hermitian ? panel_width(n, product.count) : n;
    for (int column = 0; column < n; column += width) {
      const int end = std::min(column + width, n);
      multiply_block(product, turned ? 0 : column, turned ? end : n, column, end);
    }
  }

 private:
  /// Four panels cover a triangle with 5/8 of the square's arithmetic, but each must still be wide
  /// enough for cuBLAS's tiles and fill the device.
  static int panel_width(int n, std::int64_t count) {
    constexpr int tile = 128;
    constexpr std::int64_t entries_that_fill = std::int64_t{1} << 23;
    if (count * n * n < entries_that_fill) return n;
    return static_cast<int>(round_up(ceil_div(n, 4), tile));
  }

  template <class T>
  void multiply_block(const device::MatrixProduct<T>& product, int top, int bottom, int left,
                      int right) {
    const auto operation = [](const auto& factor, bool conjugate) {
      if (!device::is_row_major(factor.first)) return CUBLAS_OP_N;
      return conjugate && ComplexFormat<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
    };
    alignas(16) const T one = 1;
    alignas(16) const T zero = 0;
    const int n = product.n;
    check(cublasGemmStridedBatchedEx(
              blas_.get(), operation(product.left, product.conjugate_left),
              operation(product.right, product.conjugate_right), bottom - top, right - left, n,
              &one, &product.left.first(top, 0), data_type<T>, n, product.left.stride,
              &product.right.first(0, left), data_type<T>, n, product.right.stride, &zero,
              &product.out.first(top, left), data_type<T>, n, product.out.stride,
              static_cast<int>(product.count),
              sizeof(Real<T>) == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT),
          "cublasGemmStridedBatchedEx");
  }

  void open(const Runtime& runtime) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "cublasCreate");
    std::shared_ptr<cublasContext> blas(handle, cublasDestroy);
    check(cublasSetStream(handle, runtime.stream()), "cublasSetStream");
    blas_ = std::move(blas);
  }

  std::shared_ptr<cublasContext> blas_;
};

}  // namespace detail::cuda

template <>
struct vendor_library<detail::cuda::Runtime> : detail::cuda::Solver, detail::cuda::Blas {
  static constexpr bool available = true;
};

}  // namespace gradkern
