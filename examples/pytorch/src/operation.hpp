#pragma once

// What every operator does: check its tensors, make its results, and hand views to the kernels.

#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/tensor.h>

#include <complex>
#include <string>
#include <type_traits>
#include <vector>

#include "calls.hpp"

namespace gradkern_torch {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

/// Undefined for a `Word`.
template <class T>
inline constexpr ScalarType scalar_type_of =
    std::is_same_v<T, gk::float16>            ? ScalarType::Half
    : std::is_same_v<T, gk::bfloat16>         ? ScalarType::BFloat16
    : std::is_same_v<T, float>                ? ScalarType::Float
    : std::is_same_v<T, double>               ? ScalarType::Double
    : std::is_same_v<T, std::complex<float>>  ? ScalarType::ComplexFloat
    : std::is_same_v<T, std::complex<double>> ? ScalarType::ComplexDouble
                                              : ScalarType::Undefined;

template <class T>
bool holds(const Tensor& tensor) {
  if constexpr (scalar_type_of<T> == ScalarType::Undefined) {
    return tensor.element_size() == sizeof(T);
  } else {
    return tensor.scalar_type() == scalar_type_of<T>;
  }
}

/// The calling thread's context, which borrows as many of PyTorch's threads as PyTorch would use.
gk::CpuContext& cpu_context();

/// The device's current stream. Workspace comes from PyTorch's allocator, and is held in `blocks`.
CudaStream current_stream(const Tensor& on, std::vector<Tensor>& blocks);

/// One call of an operator. Its first tensor decides the device and the element type.
class Operation {
 public:
  /// Becomes the view that a call asks for.
  struct Argument {
    const Operation& operation;
    const char* name;
    const Tensor& tensor;

    template <class T>
    operator gk::TensorView<T>() const {
      using Value = std::remove_const_t<T>;
      if (!holds<Value>(tensor)) operation.refuse_type(name, tensor, {scalar_type_of<Value>});
      if constexpr (std::is_const_v<T>) {  // asking for a mutable pointer would copy a lazy clone
        return {static_cast<T*>(tensor.const_data_ptr()), tensor.sizes(), tensor.strides()};
      } else {
        return {static_cast<T*>(tensor.mutable_data_ptr()), tensor.sizes(), tensor.strides()};
      }
    }
  };

  Operation(const char* name, const char* first_name, const Tensor& first)
      : name_(name), first_name_(first_name), first_(first) {}

  Argument operator()(const char* name, const Tensor& tensor) const;

  /// Row-major, with the first tensor's type.
  Tensor result(const gk::Dims& shape) const;
  /// Laid out as the first tensor is, which is when scans are fastest.
  Tensor result_like_first() const;
  /// One real number for each row of the first tensor's matrices.
  Tensor eigenvalue_result() const;

  /// Runs `Call<T>{arguments...}`, where T is the first tensor's type.
  template <class Family, template <class> class Call, class... Arguments>
  void call(const Arguments&... arguments) const {
    with_type(typename Family::Types{}, [&]<class T>(std::type_identity<T>) {
      launch(typename Family::template Call<T>(Call<T>{arguments...}));
    });
  }

  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  template <class... Ts, class Body>
  void with_type(TypeList<Ts...> /*types*/, const Body& body) const {
    const bool found = ((holds<Ts>(first_) && (body(std::type_identity<Ts>{}), true)) || ...);
    if (!found) refuse_type(first_name_, first_, {scalar_type_of<Ts>...});
  }

  template <class Call>
  void launch(const Call& call) const {
    if (!first_.is_cuda()) return run(cpu_context(), call);
    if constexpr (GRADKERN_TORCH_CUDA) {
      const torch::stable::accelerator::DeviceGuard guard(first_.get_device_index());
      std::vector<Tensor> workspace;
      CudaStream stream = current_stream(first_, workspace);
      run(stream, call);
    } else {
      refuse("got a CUDA tensor, but the extension was built without GRADKERN_CUDA");
    }
  }

  [[noreturn]] void refuse_type(const char* name, const Tensor& tensor,
                                std::initializer_list<ScalarType> expected) const;

  const char* name_;
  const char* first_name_;
  const Tensor& first_;
};

}  // namespace gradkern_torch
