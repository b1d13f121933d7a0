#pragma once

// What the stand-ins for cuSOLVER and cuBLAS share. They compute on the host, with Eigen.

#include <library_types.h>

#include <Eigen/Core>
#include <complex>

#include "common/machine.hpp"

namespace emulator::nvidia {

/// A handle belongs to the device that was current when it was made.
struct LibraryHandle {
  int device = machine().current_device;
  void* stream = nullptr;

  bool submit(Command command) const {
    return device == machine().current_device &&
           machine().submit(machine().stream(stream), std::move(command)) == Status::ok;
  }
};

/// Making a handle allocates, so it can't be done during a capture.
template <class Handle>
bool make_handle(Handle* handle) {
  if (machine().forbid_in_capture() != Status::ok) return false;
  *handle = reinterpret_cast<Handle>(new LibraryHandle);
  return true;
}

inline LibraryHandle& handle_of(void* handle) { return *static_cast<LibraryHandle*>(handle); }

/// Returns `call(T{})`, or `otherwise` for a type that gradkern has no use for.
template <class Result, class Call>
Result with_type(cudaDataType type, Result otherwise, Call call) {
  if (type == CUDA_R_32F) return call(f32{});
  if (type == CUDA_R_64F) return call(f64{});
  if (type == CUDA_C_32F) return call(std::complex<f32>{});
  return type == CUDA_C_64F ? call(std::complex<f64>{}) : otherwise;
}

/// A column-major matrix in device memory, with its bounds checked.
template <class T>
auto matrix_at(const T* data, i64 rows, i64 columns, i64 leading) {
  const auto bytes = static_cast<std::size_t>((columns - 1) * leading + rows) * sizeof(T);
  return Eigen::Map<Eigen::MatrixX<T>, 0, Eigen::OuterStride<>>(
      reinterpret_cast<T*>(machine().memory.access(data, bytes)), rows, columns, leading);
}

/// Everything is computed in this one type, and rounded once.
using WideMatrix = Eigen::MatrixXcd;

template <class Matrix>
void narrow_into(Matrix&& to, const WideMatrix& from) {
  using T = typename std::remove_reference_t<Matrix>::Scalar;
  if constexpr (Eigen::NumTraits<T>::IsComplex) {
    to = from.cast<T>();
  } else {
    to = from.real().cast<T>();
  }
}

}  // namespace emulator::nvidia
