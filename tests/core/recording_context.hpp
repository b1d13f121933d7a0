#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "gradkern/core/context.hpp"

namespace test {

namespace gk = gradkern;

/// A back end with no kernels: it counts the problems that reach it, and its live allocations.
struct RecordingContext {
  struct Memory {
    std::shared_ptr<int> blocks = std::make_shared<int>(0);

    gk::Allocator allocator() const {
      return {[count = blocks](std::size_t bytes, std::size_t alignment) {
                ++*count;
                return ::operator new(bytes, std::align_val_t{alignment});
              },
              [count = blocks](void* data, std::size_t /*bytes*/, std::size_t alignment) {
                --*count;
                ::operator delete(data, std::align_val_t{alignment});
              }};
    }
    static void copy_from_host(void* to, const void* from, std::size_t bytes) {
      std::memcpy(to, from, bytes);
    }
    static void copy_to_host(void* to, const void* from, std::size_t bytes) {
      std::memcpy(to, from, bytes);
    }
  };

  void synchronize() const {}

  Memory memory;
  int problems = 0;
};

/// The message of the `Error` that `action` throws.
template <class Error = std::invalid_argument, class Action>
std::string message_of(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace test

template <>
struct gradkern::backend_traits<test::RecordingContext> {
  using Memory = test::RecordingContext::Memory;
  static Memory memory(const test::RecordingContext& context) { return context.memory; }
  static void run(test::RecordingContext& context, const auto& /*problem*/) { ++context.problems; }
};
