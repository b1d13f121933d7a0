// Runs the kernel that it is linked with.
//
//   measure CALLS      calls it on one 4x4 matrix, and prints how often threads were asked for
//   measure BATCH N    prints its workspace in KiB, and its nanoseconds per element

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <new>
#include <random>
#include <vector>

#include "kernel.hpp"

namespace {

/// Inputs that suit every kernel: `a` is positive definite, and `w` ascends from 1.
class Arrays {
 public:
  Arrays(std::size_t batch, std::size_t n)
      : matrices_(batch == 1 ? gk::Dims{n, n} : gk::Dims{batch, n, n}),
        dv_(batch * n * n),
        da_(dv_.size()),
        w_(batch * n) {
    std::minstd_rand engine(n);
    for (float& entry : dv_) entry = static_cast<float>(engine()) * 0x1p-30F - 1;
    a_ = v_ = dv_;
    for (std::size_t row = 0; row < w_.size(); ++row) {
      a_[row * n + row % n] += static_cast<float>(n);
      w_[row] = static_cast<float>(row % n + 1);
    }
    dw_ = w_;
  }

  Operands operands() {
    const gk::Dims vectors = matrices_.first(matrices_.size() - 1);
    return {{a_.data(), matrices_},  {v_.data(), matrices_}, {dv_.data(), matrices_},
            {da_.data(), matrices_}, {w_.data(), vectors},   {dw_.data(), vectors}};
  }

 private:
  gk::Dims matrices_;
  std::vector<float> a_, v_, dv_, da_, w_, dw_;
};

void repeat_small_call(std::size_t calls) {
  int forks = 0;
  gk::CpuContext context(gk::ForkJoin{2, [&](int workers, const auto& work) {
                                        ++forks;
                                        for (int worker = 0; worker < workers; ++worker)
                                          work(worker);
                                      }});
  Arrays arrays(1, 4);
  const Operands operands = arrays.operands();
  for (std::size_t call = 0; call < calls; ++call) call_kernel(context, operands);
  std::printf("%d\n", forks);
}

void measure_large_call(std::size_t batch, std::size_t n) {
  std::size_t held = 0;
  gk::CpuContext context =
      make_context({[&](std::size_t bytes, std::size_t alignment) {
                      held += bytes;
                      return ::operator new(bytes, std::align_val_t{alignment});
                    },
                    [&](void* data, std::size_t bytes, std::size_t alignment) {
                      held -= bytes;
                      ::operator delete(data, std::align_val_t{alignment});
                    }});
  Arrays arrays(batch, n);
  const Operands operands = arrays.operands();
  using Clock = std::chrono::steady_clock;
  double best = std::numeric_limits<double>::infinity();
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(100);
  for (int calls = 0; calls < 2 || Clock::now() < deadline; ++calls) {
    const Clock::time_point start = Clock::now();
    call_kernel(context, operands);
    best = std::min(best, std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  std::printf("%zu %.3g\n", held / 1024, best / static_cast<double>(batch * n * n));
}

}  // namespace

int main(int count, char** arguments) {
  const auto number = [&](int index) { return std::strtoul(arguments[index], nullptr, 10); };
  if (count == 2) {
    repeat_small_call(number(1));
  } else if (count == 3) {
    measure_large_call(number(1), number(2));
  } else {
    std::fputs("usage: measure CALLS, or measure BATCH N\n", stderr);
    return 2;
  }
}
