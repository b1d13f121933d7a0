// eigh and eigvalsh beside cuSOLVER. A comment line after each row names its fastest routine,
// and another times the solver that HIP and XPU use, where we hand a matrix to cuSOLVER.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <vector>

#include "cusolver_peer.cuh"
#include "gradkern/cuda.cuh"
#include "harness.cuh"

namespace {

namespace gk = gradkern;
using namespace gpu_benchmark;

struct Tools {
  Harness& harness;
  gk::CudaContext context;
  gk::DeviceContext<gk::detail::cuda::RuntimeWithoutLibraries> without_libraries;
  gk::CudaContext peer_scratch;
  cusolverDnHandle_t cusolver;
};

template <class R>
std::vector<R> first_values(const R* data, int count) {
  std::vector<R> values(static_cast<std::size_t>(count));
  check(cudaMemcpy(values.data(), data, values.size() * sizeof(R), cudaMemcpyDefault));
  return values;
}

template <class R>
bool agree(const std::vector<R>& ours, const std::vector<R>& theirs) {
  const R scale = std::max(std::abs(ours.front()), std::abs(ours.back()));
  const R bound = 16 * static_cast<R>(ours.size()) * std::numeric_limits<R>::epsilon() * scale;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (!(std::abs(ours[i] - theirs[i]) <= bound)) return false;
  }
  return true;
}

template <class T>
void time_batch(Tools& tools, bool vectors, int count, int n) {
  using R = gk::detail::Real<T>;
  const gk::Dims shape{count, n, n};
  const std::int64_t entries = std::int64_t{count} * n * n;
  const Case test{vectors ? "eigh" : "eigvalsh", type_name<T>(), shape, "",
                  (vectors ? 2 : 1) * entries * std::int64_t{sizeof(T)}};
  if (!tools.harness.selected(test)) return;

  // The upper triangle of a row-major matrix is the lower one of cuSOLVER's.
  const Rotation<T> a(entries);
  const Rotation<T> v(entries);
  const Rotation<R> w(std::int64_t{count} * n);
  const auto solve_on = [&](auto& context, int turn) {
    const gk::TensorView<T> matrices(a[turn], shape);
    const gk::TensorView<R> values(w[turn], {count, n});
    if (vectors) {
      gk::eigh(context, matrices, values, gk::TensorView<T>(v[turn], shape),
               {.uplo = gk::Uplo::upper});
    } else {
      gk::eigvalsh(context, matrices, values, {.uplo = gk::Uplo::upper});
    }
  };
  const auto ours = [&](int turn) { solve_on(tools.context, turn); };
  const double our_time = tools.harness.measure(test, ours);
  ours(0);
  const std::vector<R> our_values = first_values(w[0], n);

  // The peer overwrites its input, and isn't charged for the copy. It is timed on at most 16,384
  // matrices, which fill the card: beyond that its workspace runs to tens of gigabytes.
  const int peer_count = std::min(count, 16384);
  const auto restore = [&](int turn) {
    const auto bytes =
        static_cast<std::size_t>(peer_count) * sizeof(T) * static_cast<std::size_t>(n * n);
    check(cudaMemcpyAsync(v[turn], a[turn], bytes, cudaMemcpyDefault));
  };
  const double copy_time = tools.harness.microseconds(restore);
  double best_time = std::numeric_limits<double>::infinity();
  const char* best_name = "";
  const auto time_peer = [&](const char* name, auto solve) {
    const auto call = [&](int turn) {
      restore(turn);
      solve(v[turn], w[turn]);
    };
    call(0);
    if (!agree(our_values, first_values(w[0], n))) {
      std::printf("# %s: the eigenvalues of %s DISAGREE with ours\n", test.label().c_str(), name);
    }
    const double time = (tools.harness.microseconds(call) - copy_time) * count / peer_count;
    if (time < best_time) best_name = name;
    best_time = std::min(best_time, time);
  };
  CusolverPeer<T> peer(tools.cusolver, tools.peer_scratch, vectors, n, peer_count);
  time_peer("XsyevBatched", peer.syev_batched());
  // Outside these ranges, each is several times slower than XsyevBatched.
  if (n <= 64) time_peer("syevjBatched", peer.syevj_batched());
  if (count <= (n > 128 ? 8 : 1)) time_peer("Xsyevd", peer.syevd());
  std::printf("# %s %s %.2f, speed-up %.2f\n", test.label().c_str(), best_name, best_time,
              best_time / our_time);

  if (gk::detail::device::fits_in_local_memory<T>(tools.context.limits(), n)) return;
  solve_on(tools.without_libraries, 0);
  const bool agrees = agree(our_values, first_values(w[0], n));
  const double own_time =
      tools.harness.microseconds([&](int turn) { solve_on(tools.without_libraries, turn); });
  std::printf("# %s without libraries %.2f, speed-up %.2f%s\n", test.label().c_str(), own_time,
              best_time / own_time, agrees ? "" : ", DISAGREES");
}

template <class... Types>
void time_types(Harness& harness) {
  Tools tools{harness, {}, {}, {}, nullptr};
  gk::detail::cuda::check(cusolverDnCreate(&tools.cusolver), "cusolverDnCreate");
  const auto time_all = [&](int count, int n) {
    for (const bool vectors : {true, false}) (time_batch<Types>(tools, vectors, count, n), ...);
  };
  // Batches that fill the card, then smaller ones.
  for (const int n : {2, 3, 5, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256, 512}) {
    time_all(std::min((1 << 24) / (n * n), 1'000'000), n);
  }
  for (const int n : {4, 16, 32, 64, 128, 256}) {
    for (const int count : {1, 8, 100}) time_all(count, n);
  }
  for (const int n : {512, 1024, 2048}) time_all(1, n);
  cusolverDnDestroy(tools.cusolver);
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, time_types<float, double, std::complex<float>, std::complex<double>>);
}
