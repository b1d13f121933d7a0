#pragma once

#include <cstddef>
#include <cstring>
#include <list>
#include <mutex>
#include <new>
#include <utility>

#include "gradkern/core/allocator.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::cpu {

class Memory {
 public:
  GRADKERN_PER_FLAGS explicit Memory(Allocator allocator)
      : allocator_(allocator.allocate ? std::move(allocator) : Allocator{allocate, deallocate}) {}

  const Allocator& allocator() const { return allocator_; }

  static void copy_from_host(void* to, const void* from, std::size_t bytes) {
    std::memcpy(to, from, bytes);
  }
  static void copy_to_host(void* to, const void* from, std::size_t bytes) {
    std::memcpy(to, from, bytes);
  }

 private:
  static void* allocate(std::size_t bytes, std::size_t alignment) {
    return ::operator new(bytes, std::align_val_t{alignment});
  }
  static void deallocate(void* data, std::size_t /*bytes*/, std::size_t alignment) {
    ::operator delete(data, std::align_val_t{alignment});
  }

  Allocator allocator_;
};

/// The blocks of a context that no call is using. There are as many as calls have ever overlapped.
struct IdleBlocks {
  std::mutex mutex;
  std::list<Buffer> blocks;
};

inline namespace GRADKERN_FLAGS {

/// Uninitialised scratch memory that one call has to itself, in equal slices. A call takes a slice
/// for every worker that it may get, so what it allocates doesn't depend on which of them turn up.
class Workspace {
 public:
  Workspace(IdleBlocks& idle, const Allocator& allocator, std::size_t slice_bytes, int slices)
      : idle_(idle),
        slice_bytes_((slice_bytes + Buffer::alignment - 1) & ~(Buffer::alignment - 1)) {
    const std::size_t bytes = slice_bytes_ * static_cast<std::size_t>(slices);
    // Held while allocating too, so that calls never enter a user's allocator together.
    const std::lock_guard lock(idle.mutex);
    if (idle.blocks.empty()) idle.blocks.emplace_back();
    const auto block = best_fit(idle.blocks, bytes);
    if (block->size() < bytes) {
      *block = Buffer();
      *block = Buffer(allocator, bytes);
    }
    data_ = block->data();
    held_.splice(held_.begin(), idle.blocks, block);
  }

  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  ~Workspace() {
    const std::lock_guard lock(idle_.mutex);
    idle_.blocks.splice(idle_.blocks.begin(), held_);
  }

  /// Aligned for any pack.
  template <class T = std::byte>
  T* slice(int index = 0) const {
    return reinterpret_cast<T*>(data_ + slice_bytes_ * static_cast<std::size_t>(index));
  }

 private:
  /// The smallest block that is large enough, or else the largest.
  static std::list<Buffer>::iterator best_fit(std::list<Buffer>& blocks, std::size_t bytes) {
    auto best = blocks.begin();
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      const bool better = best->size() < bytes
                              ? block->size() > best->size()
                              : block->size() >= bytes && block->size() < best->size();
      if (better) best = block;
    }
    return best;
  }

  IdleBlocks& idle_;
  std::size_t slice_bytes_;
  std::byte* data_;
  /// One block. Moving a node between lists allocates nothing.
  std::list<Buffer> held_;
};

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern::detail::cpu
