#pragma once

// DLPack's structs are taken as templates and its codes as numbers, which its ABI fixes. So any
// dlpack.h from 0.6 on serves, wherever the user keeps it, and gradkern needs none.

#include <climits>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <type_traits>

#include "gradkern/core/element.hpp"
#include "gradkern/core/error.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor_view.hpp"

namespace gradkern {

/// Where a DLPack tensor says that its memory is.
struct DlpackPlace {
  /// Of DLDeviceType.
  enum Type {
    Cpu = 1,
    Cuda = 2,
    CudaHost = 3,
    Rocm = 10,
    RocmHost = 11,
    CudaManaged = 13,
    OneApi = 14
  };
  int type;
  int id;
  /// Null if the tensor has no elements.
  const void* data;
};

/// Says which memory a context can use. A specialisation has:
///
///     static bool reaches(const Context&, const DlpackPlace&);
///     static constexpr const char* expected;  // the same in words, for the error message
template <class Context>
struct dlpack_traits;

namespace detail::inline GRADKERN_FLAGS::dlpack {

inline constexpr const char* name = "from_dlpack";

/// A DLDataType.
struct DataType {
  enum Code { Int = 0, UInt = 1, Float = 2, Bfloat = 4, Complex = 5, Bool = 6 };
  int code;
  int bits;
  int lanes;

  bool operator==(const DataType&) const = default;
};

/// "float32", "int8x4"
inline std::string to_string(const DataType& type) {
  constexpr const char* kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string kind = type.code <= DataType::Bool
                               ? kinds[type.code]
                               : "code " + std::to_string(type.code) + " with bits ";
  const std::string lanes = type.lanes == 1 ? "" : "x" + std::to_string(type.lanes);
  return kind + std::to_string(type.bits) + lanes;
}

template <class T>
constexpr DataType data_type() {
  static_assert(std::integral<T> || RealFormat<T> || ComplexFormat<T>,
                "gradkern: from_dlpack takes bool, an integer, float16, bfloat16, float, double, "
                "or std::complex of float or double");
  const int code = std::same_as<T, bool>       ? DataType::Bool
                   : std::unsigned_integral<T> ? DataType::UInt
                   : std::integral<T>          ? DataType::Int
                   : std::same_as<T, bfloat16> ? DataType::Bfloat
                   : ComplexFormat<T>          ? DataType::Complex
                                               : DataType::Float;
  return {code, CHAR_BIT * int{sizeof(T)}, 1};
}

/// What DLManagedTensorVersioned adds.
inline void check_header(std::uint32_t major_version, std::uint64_t flags, bool writable) {
  constexpr std::uint64_t read_only = 1;
  if (major_version != 1) fail(name, "tensor has major version ", major_version, ", expected 1");
  if (writable && (flags & read_only) != 0) {
    fail(name, "tensor is read-only, expected a const element type");
  }
}

inline Dims checked_shape(const std::int64_t* extents, int rank) {
  if (rank < 0 || rank > max_rank) fail(name, "ndim is ", rank, ", expected 0 to ", max_rank);
  if (rank > 0 && extents == nullptr) fail(name, "shape is null, expected ", rank, " extents");
  return std::span(extents, static_cast<std::size_t>(rank));
}

/// An offset must not hide a null pointer from the operation's own check.
inline void* first_element(void* data, std::uint64_t byte_offset) {
  if (byte_offset > std::numeric_limits<std::int64_t>::max()) {
    fail(name, "byte_offset is ", byte_offset, ", expected under 2^63");
  }
  return data == nullptr ? nullptr : static_cast<std::byte*>(data) + byte_offset;
}

}  // namespace detail::inline GRADKERN_FLAGS::dlpack

inline namespace GRADKERN_FLAGS {

/// A view of a DLTensor, a DLManagedTensor or a DLManagedTensorVersioned, whose elements must be
/// `T` and whose memory `context` must reach. The caller still owns it, and calls its deleter.
template <class T, class C, class Dlpack>
  requires requires(const Dlpack& tensor) { tensor.byte_offset; } ||
           requires(const Dlpack& tensor) { tensor.dl_tensor; }
[[nodiscard]] TensorView<T> from_dlpack(const C& context, const Dlpack& tensor) {
  using namespace detail::dlpack;
  using detail::fail;
  if constexpr (requires { tensor.dl_tensor; }) {
    if constexpr (requires { tensor.version; }) {
      check_header(tensor.version.major, tensor.flags, !std::is_const_v<T>);
    }
    return gradkern::from_dlpack<T>(context, tensor.dl_tensor);
  } else {
    constexpr DataType expected = data_type<detail::Format<T>>();
    const DataType type{tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes};
    if (type != expected) fail(name, "dtype is ", type, ", expected ", expected);

    const Dims shape = checked_shape(tensor.shape, tensor.ndim);
    auto* data = static_cast<T*>(first_element(tensor.data, tensor.byte_offset));
    if (reinterpret_cast<std::uintptr_t>(data) % alignof(T) != 0) {
      fail(name, "data with byte_offset ", tensor.byte_offset,
           " is misaligned, expected an address divisible by ", alignof(T));
    }

    const DlpackPlace place{static_cast<int>(tensor.device.device_type), tensor.device.device_id,
                            detail::element_count(shape) == 0 ? nullptr : data};
    if (!dlpack_traits<C>::reaches(context, place)) {
      fail(name, "device has type ", place.type, " and id ", place.id, ", expected ",
           dlpack_traits<C>::expected);
    }

    if (tensor.strides == nullptr) return {data, shape};
    return {data, shape, std::span(tensor.strides, static_cast<std::size_t>(tensor.ndim))};
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
