// The calls of cuSOLVER that gradkern makes, with the checks that NVIDIA documents for them.

#include <cusolverDn.h>

#include <Eigen/Eigenvalues>
#include <limits>

#include "nvidia/library.hpp"

namespace emulator::nvidia {
namespace {

constexpr cusolverStatus_t success = CUSOLVER_STATUS_SUCCESS;
constexpr cusolverStatus_t invalid = CUSOLVER_STATUS_INVALID_VALUE;
constexpr std::size_t host_workspace_bytes = 64;

/// What a size query and the call itself both have.
struct Problem {
  cusolverEigMode_t job;
  cublasFillMode_t triangle;
  i64 n;
  i64 leading;
  i64 count;

  bool is_valid() const {
    return job <= CUSOLVER_EIG_MODE_VECTOR && triangle <= CUBLAS_FILL_MODE_UPPER && n >= 0 &&
           leading >= std::max<i64>(n, 1) && count > 0 &&
           n * leading * count <= std::numeric_limits<i32>::max();
  }
  /// In elements. It grows with the batch, as the real one does.
  i64 workspace() const { return 2 * n * n * count + 64; }
};

template <class T>
using RealOf = typename Eigen::NumTraits<T>::Real;

/// Returns the eigenvalues, and replaces `a` with the eigenvectors.
template <class Matrix>
Eigen::VectorXd diagonalize(WideMatrix& a, const Matrix& same) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(same);
  if (solver.info() != Eigen::Success) fault("Eigen's solver failed");
  a = solver.eigenvectors();
  return solver.eigenvalues();
}

template <class T>
void solve_one(const Problem& problem, T* data, RealOf<T>* values) {
  auto stored = matrix_at(data, problem.n, problem.n, problem.leading);
  WideMatrix a = stored.template cast<WideMatrix::Scalar>();
  if (problem.triangle == CUBLAS_FILL_MODE_UPPER) a.adjointInPlace();
  if (!WideMatrix(a.triangularView<Eigen::Lower>()).allFinite()) {
    fault("cuSOLVER was given a matrix that isn't finite");
  }
  const Eigen::VectorXd w = Eigen::NumTraits<T>::IsComplex
                                ? diagonalize(a, WideMatrix(a))
                                : diagonalize(a, Eigen::MatrixXd(a.real()));
  matrix_at(values, problem.n, 1, problem.n) = w.cast<RealOf<T>>();
  if (problem.job == CUSOLVER_EIG_MODE_NOVECTOR) a.fill(std::numeric_limits<f64>::quiet_NaN());
  narrow_into(stored, a);
}

template <class T>
cusolverStatus_t solve(cusolverDnHandle_t handle, const Problem& problem, void* matrices,
                       void* values, void* workspace, std::size_t bytes, int* codes) {
  if (!problem.is_valid() || bytes < static_cast<std::size_t>(problem.workspace()) * sizeof(T) ||
      reinterpret_cast<u64>(workspace) % 256 != 0) {
    return invalid;
  }
  const bool queued = handle_of(handle).submit([=] {
    std::fill_n(machine().memory.access(workspace, bytes), bytes, poison);
    for (i64 i = 0; i < problem.count; ++i) {
      solve_one(problem, static_cast<T*>(matrices) + i * problem.n * problem.leading,
                static_cast<RealOf<T>*>(values) + i * problem.n);
    }
    matrix_at(codes, problem.count, 1, problem.count).setZero();
  });
  return queued ? success : CUSOLVER_STATUS_EXECUTION_FAILED;
}

/// `call(T{})`, if the three types of a generic call go together.
template <class Call>
cusolverStatus_t with_types(cudaDataType matrices, cudaDataType values, cudaDataType computed,
                            Call call) {
  return with_type(matrices, invalid, [&]<class T>(T zero) {
    const cudaDataType real = sizeof(RealOf<T>) == 4 ? CUDA_R_32F : CUDA_R_64F;
    return values == real && computed == matrices ? call(zero) : invalid;
  });
}

template <class Opaque>
cusolverStatus_t make_options(Opaque* options) {
  static char defaults;
  *options = reinterpret_cast<Opaque>(&defaults);
  return success;
}

}  // namespace

extern "C" {

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return make_handle(handle) ? success : CUSOLVER_STATUS_NOT_INITIALIZED;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete &handle_of(handle);
  return success;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle_of(handle).stream = stream;
  return success;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* options) {
  return make_options(options);
}
cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t /*options*/) { return success; }
cusolverStatus_t cusolverDnCreateSyevjInfo(syevjInfo_t* options) { return make_options(options); }
cusolverStatus_t cusolverDnDestroySyevjInfo(syevjInfo_t /*options*/) { return success; }

cusolverStatus_t cusolverDnXsyevBatched_bufferSize(
    cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*options*/, cusolverEigMode_t job,
    cublasFillMode_t triangle, i64 n, cudaDataType a_type, const void* /*a*/, i64 leading,
    cudaDataType w_type, const void* /*w*/, cudaDataType compute_type, std::size_t* device_bytes,
    std::size_t* host_bytes, i64 count) {
  const Problem problem{job, triangle, n, leading, count};
  return with_types(a_type, w_type, compute_type, [&](auto element) {
    *device_bytes = static_cast<std::size_t>(problem.workspace()) * sizeof element;
    *host_bytes = host_workspace_bytes;
    return problem.is_valid() ? success : invalid;
  });
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t /*options*/,
                                        cusolverEigMode_t job, cublasFillMode_t triangle, i64 n,
                                        cudaDataType a_type, void* a, i64 leading,
                                        cudaDataType w_type, void* w, cudaDataType compute_type,
                                        void* workspace, std::size_t bytes, void* host_workspace,
                                        std::size_t host_bytes, int* codes, i64 count) {
  if (host_workspace == nullptr || host_bytes < host_workspace_bytes) return invalid;
  return with_types(a_type, w_type, compute_type, [&]<class T>(T) {
    return solve<T>(handle, {job, triangle, n, leading, count}, a, w, workspace, bytes, codes);
  });
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t options,
                                             cusolverEigMode_t job, cublasFillMode_t triangle,
                                             i64 n, cudaDataType a_type, const void* a, i64 leading,
                                             cudaDataType w_type, const void* w,
                                             cudaDataType compute_type, std::size_t* device_bytes,
                                             std::size_t* host_bytes) {
  return cusolverDnXsyevBatched_bufferSize(handle, options, job, triangle, n, a_type, a, leading,
                                           w_type, w, compute_type, device_bytes, host_bytes, 1);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t options,
                                  cusolverEigMode_t job, cublasFillMode_t triangle, i64 n,
                                  cudaDataType a_type, void* a, i64 leading, cudaDataType w_type,
                                  void* w, cudaDataType compute_type, void* workspace,
                                  std::size_t bytes, void* host_workspace, std::size_t host_bytes,
                                  int* code) {
  return cusolverDnXsyevBatched(handle, options, job, triangle, n, a_type, a, leading, w_type, w,
                                compute_type, workspace, bytes, host_workspace, host_bytes, code,
                                1);
}

// Jacobi's method has a pair of functions for each type.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_JACOBI(name, Element, T)                                                            \
  cusolverStatus_t name##_bufferSize(                                                              \
      cusolverDnHandle_t, cusolverEigMode_t job, cublasFillMode_t triangle, int n, const Element*, \
      int leading, const RealOf<T>*, int* elements, syevjInfo_t, int count) {                      \
    const Problem problem{job, triangle, n, leading, count};                                       \
    *elements = static_cast<int>(problem.workspace());                                             \
    return problem.is_valid() ? success : invalid;                                                 \
  }                                                                                                \
  cusolverStatus_t name(cusolverDnHandle_t handle, cusolverEigMode_t job,                          \
                        cublasFillMode_t triangle, int n, Element* a, int leading, RealOf<T>* w,   \
                        Element* workspace, int elements, int* codes, syevjInfo_t options,         \
                        int count) {                                                               \
    if (options == nullptr) return invalid;                                                        \
    return solve<T>(handle, {job, triangle, n, leading, count}, a, w, workspace,                   \
                    static_cast<std::size_t>(elements) * sizeof(T), codes);                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_JACOBI(cusolverDnSsyevjBatched, f32, f32)
DEFINE_JACOBI(cusolverDnDsyevjBatched, f64, f64)
DEFINE_JACOBI(cusolverDnCheevjBatched, cuComplex, std::complex<f32>)
DEFINE_JACOBI(cusolverDnZheevjBatched, cuDoubleComplex, std::complex<f64>)

}  // extern "C"

}  // namespace emulator::nvidia
