// The calls of cuBLAS that gradkern makes, with the checks that NVIDIA documents for them.

#include <cublas_v2.h>

#include "nvidia/library.hpp"

namespace emulator::nvidia {
namespace {

/// `rows` by `columns` once `operation` is applied.
template <class T>
struct Factor {
  cublasOperation_t operation;
  const T* data;
  int rows;
  int columns;
  int leading;
  i64 stride;

  int stored_rows() const { return operation == CUBLAS_OP_N ? rows : columns; }
  bool is_valid() const {
    return operation <= CUBLAS_OP_C && leading >= std::max(stored_rows(), 1) &&
           reinterpret_cast<u64>(data) % sizeof(T) == 0;
  }
  auto stored(int member) const {
    return matrix_at(data + member * stride, stored_rows(), rows + columns - stored_rows(),
                     leading);
  }
  WideMatrix operator[](int member) const {
    WideMatrix matrix = stored(member).template cast<WideMatrix::Scalar>();
    if (operation == CUBLAS_OP_T) matrix.transposeInPlace();
    if (operation == CUBLAS_OP_C) matrix.adjointInPlace();
    return matrix;
  }
};

WideMatrix product(const WideMatrix& a, const WideMatrix& b, bool is_complex) {
  if (is_complex) return a * b;
  // As complex numbers, an infinity times a real number would have a NaN in it.
  return (Eigen::MatrixXd(a.real()) * Eigen::MatrixXd(b.real())).cast<WideMatrix::Scalar>();
}

}  // namespace

extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return make_handle(handle) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete &handle_of(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle_of(handle).stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m,
    int n, int k, const void* alpha, const void* a_data, cudaDataType a_type, int a_leading,
    long long a_stride, const void* b_data, cudaDataType b_type, int b_leading, long long b_stride,
    const void* beta, void* c_data, cudaDataType c_type, int c_leading, long long c_stride,
    int count, cublasComputeType_t compute_type, cublasGemmAlgo_t /*algorithm*/) {
  return with_type(c_type, CUBLAS_STATUS_NOT_SUPPORTED, [&]<class T>(T) {
    using Traits = Eigen::NumTraits<T>;
    const bool single = sizeof(typename Traits::Real) == 4;
    if (a_type != c_type || b_type != c_type ||
        compute_type != (single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F) ||
        *static_cast<const T*>(alpha) != T{1} || *static_cast<const T*>(beta) != T{0}) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const Factor<T> a{a_operation, static_cast<const T*>(a_data), m, k, a_leading, a_stride};
    const Factor<T> b{b_operation, static_cast<const T*>(b_data), k, n, b_leading, b_stride};
    const Factor<T> c{CUBLAS_OP_N, static_cast<const T*>(c_data), m, n, c_leading, c_stride};
    const bool results_overlap = count > 1 && std::abs(c_stride) < i64{n - 1} * c_leading + m;
    if (std::min({m, n, k, count}) < 0 || !a.is_valid() || !b.is_valid() || !c.is_valid() ||
        results_overlap || c_data == a_data || c_data == b_data) {
      return CUBLAS_STATUS_INVALID_VALUE;
    }
    const bool queued = handle_of(handle).submit([=] {
      for (int i = 0; i < count; ++i)
        narrow_into(c.stored(i), product(a[i], b[i], Traits::IsComplex));
    });
    return queued ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  });
}

}  // extern "C"

}  // namespace emulator::nvidia
