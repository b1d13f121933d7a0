#pragma once

// cuBLAS, for products of large matrices. The first call makes its handle.

#include <cublas_v2.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "gradkern/backends/cuda/data_type.cuh"
#include "gradkern/backends/cuda/runtime.cuh"
#include "gradkern/backends/device/linalg/matrix/product.hpp"

namespace gradkern::detail::cuda {

inline void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail<DeviceError>(Runtime::name, call, " failed with cublasStatus_t ", int{status});
  }
}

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

}  // namespace gradkern::detail::cuda
