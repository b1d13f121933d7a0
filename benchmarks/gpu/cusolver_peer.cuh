#pragma once

// cuSOLVER's three Hermitian eigensolvers, called directly on packed matrices.

#include <cusolverDn.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "gradkern/cuda.cuh"
#include "harness.cuh"

namespace gpu_benchmark {

/// Each method returns a call that solves in place. Its workspace is ready beforehand.
template <class T>
class CusolverPeer {
  using R = gradkern::detail::Real<T>;
  static constexpr cudaDataType type = gradkern::detail::cuda::data_type<T>;
  static constexpr cudaDataType real_type = gradkern::detail::cuda::data_type<R>;
  static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

 public:
  CusolverPeer(cusolverDnHandle_t handle, gradkern::CudaContext& scratch, bool vectors, int n,
               int count)
      : handle_(handle),
        scratch_(scratch),
        mode_(vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR),
        n_(n),
        count_(count),
        info_(scratch, {count}) {
    succeed(cusolverDnCreateParams(&parameters_));
    succeed(cusolverDnCreateSyevjInfo(&jacobi_));
  }
  CusolverPeer(const CusolverPeer&) = delete;
  ~CusolverPeer() {
    cusolverDnDestroyParams(parameters_);
    cusolverDnDestroySyevjInfo(jacobi_);
  }

  auto syev_batched() {
    std::size_t bytes = 0;
    std::size_t host_bytes = 0;
    succeed(cusolverDnXsyevBatched_bufferSize(handle_, parameters_, mode_, lower, n_, type, nullptr,
                                              n_, real_type, nullptr, type, &bytes, &host_bytes,
                                              count_));
    host_.resize(host_bytes);
    return [this, bytes, workspace = scratch_.workspace(bytes)](T* a, R* w) {
      succeed(cusolverDnXsyevBatched(handle_, parameters_, mode_, lower, n_, type, a, n_, real_type,
                                     w, type, workspace, bytes, host_.data(), host_.size(),
                                     info_.data(), count_));
    };
  }

  /// One matrix after another.
  auto syevd() {
    std::size_t bytes = 0;
    std::size_t host_bytes = 0;
    succeed(cusolverDnXsyevd_bufferSize(handle_, parameters_, mode_, lower, n_, type, nullptr, n_,
                                        real_type, nullptr, type, &bytes, &host_bytes));
    host_.resize(host_bytes);
    return [this, bytes, workspace = scratch_.workspace(bytes)](T* a, R* w) {
      for (std::int64_t i = 0; i < count_; ++i) {
        succeed(cusolverDnXsyevd(handle_, parameters_, mode_, lower, n_, type, a + i * n_ * n_, n_,
                                 real_type, w + i * n_, type, workspace, bytes, host_.data(),
                                 host_.size(), info_.data()));
      }
    };
  }

  auto syevj_batched() {
    constexpr std::size_t which = (gradkern::detail::ComplexFormat<T> ? 2 : 0) + sizeof(R) / 8;
    using Element =
        std::tuple_element_t<which, std::tuple<float, double, cuComplex, cuDoubleComplex>>;
    const auto measure = std::get<which>(
        std::tuple{&cusolverDnSsyevjBatched_bufferSize, &cusolverDnDsyevjBatched_bufferSize,
                   &cusolverDnCheevjBatched_bufferSize, &cusolverDnZheevjBatched_bufferSize});
    const auto solve =
        std::get<which>(std::tuple{&cusolverDnSsyevjBatched, &cusolverDnDsyevjBatched,
                                   &cusolverDnCheevjBatched, &cusolverDnZheevjBatched});
    int size = 0;
    succeed(measure(handle_, mode_, lower, n_, nullptr, n_, nullptr, &size, jacobi_, count_));
    std::byte* workspace = scratch_.workspace(static_cast<std::size_t>(size) * sizeof(T));
    return [this, solve, size, workspace](T* a, R* w) {
      succeed(solve(handle_, mode_, lower, n_, reinterpret_cast<Element*>(a), n_, w,
                    reinterpret_cast<Element*>(workspace), size, info_.data(), jacobi_, count_));
    };
  }

 private:
  static void succeed(cusolverStatus_t status) {
    gradkern::detail::cuda::check(status, "the peer");
  }

  cusolverDnHandle_t handle_;
  gradkern::CudaContext& scratch_;
  cusolverEigMode_t mode_;
  int n_;
  int count_;
  gradkern::Tensor<int, gradkern::CudaContext> info_;
  cusolverDnParams_t parameters_ = nullptr;
  syevjInfo_t jacobi_ = nullptr;
  std::vector<std::byte> host_;
};

}  // namespace gpu_benchmark
