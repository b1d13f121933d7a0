#include "operation.hpp"

#include <sys/mman.h>
#include <torch/csrc/stable/ops.h>

#include <cstdint>
#include <gradkern/backends/cpu/runtime/context.hpp>
#include <memory>
#include <optional>
#include <stdexcept>

namespace gradkern_torch {
namespace {

/// Threads of our own would compete with PyTorch's, which spin after each of its operators, and
/// would be missing from a forked process.
void on_pytorch_threads(int workers, const std::function<void(int)>& work) {
  torch::stable::parallel_for(0, workers, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t worker = begin; worker < end; ++worker) work(static_cast<int>(worker));
  });
}

/// glibc maps every block of 32 MiB or more afresh, and faulting it in by small pages takes several
/// times as long as a kernel that fills it. The system may ignore the advice.
Tensor with_huge_pages(Tensor fresh) {
  constexpr std::size_t always_mapped = std::size_t{32} << 20;
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  std::size_t bytes = static_cast<std::size_t>(fresh.numel()) * fresh.element_size();
  if (bytes >= always_mapped && fresh.is_cpu()) {
    void* start = fresh.mutable_data_ptr();
    std::align(huge_page, huge_page, start, bytes);
    madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
  return fresh;
}

Tensor new_empty(const Tensor& like, const gk::Dims& shape, ScalarType type) {
  return with_huge_pages(torch::stable::new_empty(like, {shape.begin(), shape.end()}, type));
}

ScalarType real_type(ScalarType type) {
  if (type == ScalarType::ComplexFloat) return ScalarType::Float;
  return type == ScalarType::ComplexDouble ? ScalarType::Double : type;
}

}  // namespace

gk::CpuContext& cpu_context() {
  // Kept for its workspace. Being one thread's, it is never locked while that thread forks.
  thread_local std::optional<gk::CpuContext> context;
  const auto threads = static_cast<int>(torch::stable::get_num_threads());
  if (!context || context->threads() != threads) {
    context.emplace(gk::ForkJoin{threads, on_pytorch_threads});
  }
  return *context;
}

CudaStream current_stream(const Tensor& on, std::vector<Tensor>& blocks) {
  // The caching allocator aligns to 512 bytes, and reuses a block in its stream's order.
  const auto allocate = [&on, &blocks](std::size_t bytes, std::size_t /*alignment*/) {
    return blocks.emplace_back(new_empty(on, {bytes}, ScalarType::Byte)).mutable_data_ptr();
  };
  const int device = on.get_device_index();
  return {device,
          torch::stable::accelerator::getCurrentStream(device).nativeHandle(),
          {allocate, [](void*, std::size_t, std::size_t) {}}};
}

Operation::Argument Operation::operator()(const char* name, const Tensor& tensor) const {
  if (tensor.is_cuda() != first_.is_cuda() ||
      tensor.get_device_index() != first_.get_device_index()) {
    refuse(std::string(name) + " and " + first_name_ + " are on different devices");
  }
  return {*this, name, tensor};
}

Tensor Operation::result(const gk::Dims& shape) const {
  return new_empty(first_, shape, first_.scalar_type());
}

Tensor Operation::result_like_first() const {
  return with_huge_pages(torch::stable::empty_like(first_));
}

Tensor Operation::eigenvalue_result() const {
  // The call itself refuses what are not square matrices, under its own name.
  const gk::Dims shape = first_.sizes();
  return new_empty(first_, shape.first(std::max(shape.size() - 1, 0)),
                   real_type(first_.scalar_type()));
}

void Operation::refuse(const std::string& reason) const {
  throw std::invalid_argument(std::string("gradkern::") + name_ + ": " + reason);
}

void Operation::refuse_type(const char* name, const Tensor& tensor,
                            std::initializer_list<ScalarType> expected) const {
  using torch::headeronly::toString;
  std::string reason = std::string(name) + " has type " + toString(tensor.scalar_type());
  const char* separator = ", expected ";
  for (const ScalarType type : expected) {
    reason.append(std::exchange(separator, " or ")).append(toString(type));
  }
  refuse(reason);
}

}  // namespace gradkern_torch
