#include <gtest/gtest.h>

#include <complex>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gradkern/cuda.cuh"
#include "support/harness/budget.hpp"

namespace {

namespace gk = gradkern;
using Tensor = gk::Tensor<float, gk::CudaContext>;
using Tensors = std::vector<Tensor>;
using Bits = std::vector<std::vector<std::uint32_t>>;

static_assert(std::same_as<gk::element_traits<__half>::format, gk::float16>);
static_assert(std::same_as<gk::element_traits<__nv_bfloat16>::format, gk::bfloat16>);

void check(cudaError_t error) { gk::detail::cuda::Runtime::check(error, "the test"); }

/// An operation and its gradient, at a size that takes one of their strategies.
struct Workload {
  std::string name;
  std::vector<gk::Dims> inputs;
  std::vector<gk::Dims> outputs;
  std::function<void(gk::CudaContext&, const Tensors& in, Tensors& out)> run;
  /// cuSOLVER and cuBLAS can't make their handles during a capture.
  bool calls_vendor = false;

  friend std::ostream& operator<<(std::ostream& out, const Workload& work) {
    return out << work.name;
  }
};

/// An emulated card has few multiprocessors, so smaller inputs take the same strategies.
test::Budget budget() { return test::Budget(std::int64_t{1} << 30); }

Workload scan(const std::string& name, const gk::Dims& wanted, std::int64_t axis) {
  const gk::Dims shape = budget().shape(wanted);
  return {"logcumsumexp_" + name,
          {shape, shape},
          {shape, shape, shape},
          [=](gk::CudaContext& context, const Tensors& in, Tensors& out) {
            gk::logcumsumexp(context, in[0], out[0], {.axis = axis});
            gk::logcumsumexp_grad(context, in[0], in[1], out[1], {.axis = axis});
            gk::logcumsumexp_jvp(context, in[0], in[1], out[2], {.axis = axis});
          }};
}

Workload mean(const std::string& name, const gk::Dims& wanted, std::int64_t axis) {
  const gk::Dims shape = budget().shape(wanted);
  const gk::MeanOptions options{.axes = {axis}};
  return {"mean_" + name,
          {shape},
          {gk::mean_shape(shape, options), shape},
          [=](gk::CudaContext& context, const Tensors& in, Tensors& out) {
            gk::mean(context, in[0], out[0], options);
            gk::mean_grad(context, out[0], out[1], options);
          }};
}

Workload diagonal() {
  return {"diagonal",
          {{300, 200}},
          {{200}, {300, 200}},
          [](gk::CudaContext& context, const Tensors& in, Tensors& out) {
            gk::diagonal(context, in[0], out[0]);
            gk::diagonal_grad(context, out[0], out[1]);
          }};
}

Workload eigh(std::int64_t wanted, std::int64_t n, bool calls_vendor = false) {
  const std::int64_t count = budget().batch(wanted, n);
  const gk::Dims a{count, n, n};
  const gk::Dims w{count, n};
  return {"eigh_" + std::to_string(n),
          {a, w, a},
          {w, a, w, a, a, w, w, a, a, a},
          [](gk::CudaContext& context, const Tensors& in, Tensors& out) {
            gk::eigh(context, in[0], out[0], out[1]);
            gk::eigvalsh(context, in[0], out[2]);
            gk::eigvalsh_grad(context, out[1], in[1], out[3]);
            gk::eigh_grad(context, out[0], out[1], in[1], in[2], out[4]);
            gk::eigvalsh_jvp(context, out[1], in[2], out[5]);
            gk::eigh_jvp(context, out[0], out[1], in[2], out[6], out[7]);
            gk::matrix_function(context, in[0], out[8], gk::fn::Pow{3});
            gk::matrix_function_grad(context, out[0], out[1], in[2], out[9], gk::fn::Pow{3});
          },
          calls_vendor};
}

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

class CudaStream : public testing::TestWithParam<Workload> {
 protected:
  void SetUp() override {
    // Non-blocking, so that the default stream doesn't wait for it.
    cudaStream_t handle = nullptr;
    check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking));
    stream.reset(handle, cudaStreamDestroy);
    context.emplace(handle);
    for (const gk::Dims& shape : GetParam().outputs) outputs.emplace_back(*context, shape);
    inputs = random_inputs(1);
  }

  Tensors random_inputs(unsigned seed) {
    std::mt19937 engine(seed);
    std::uniform_real_distribution<float> uniform(-2, 2);
    Tensors tensors;
    for (const gk::Dims& shape : GetParam().inputs) {
      Tensor& tensor = tensors.emplace_back(*context, shape);
      std::vector<float> values(static_cast<std::size_t>(tensor.size()));
      for (float& value : values) value = uniform(engine);
      tensor.copy_from_host(values);
    }
    return tensors;
  }

  static std::size_t bytes(const Tensor& tensor) {
    return static_cast<std::size_t>(tensor.size()) * sizeof(float);
  }

  void queue_inputs(const Tensors& values) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      check(cudaMemcpyAsync(inputs[i].data(), values[i].data(), bytes(inputs[i]), cudaMemcpyDefault,
                            stream.get()));
    }
  }

  /// Also overwrites the outputs, so that no later run passes on what this one wrote.
  Bits take_outputs() {
    Bits bits;
    for (Tensor& output : outputs) {
      auto& words = bits.emplace_back(static_cast<std::size_t>(output.size()));
      check(cudaMemcpyAsync(words.data(), output.data(), bytes(output), cudaMemcpyDefault,
                            stream.get()));
      check(cudaMemsetAsync(output.data(), 0xff, bytes(output), stream.get()));
    }
    context->synchronize();
    return bits;
  }

  Bits run_on(const Tensors& values) {
    GetParam().run(*context, values, outputs);
    return take_outputs();
  }

  std::shared_ptr<CUstream_st> stream;
  std::optional<gk::CudaContext> context;
  Tensors inputs;
  Tensors outputs;
};

TEST_P(CudaStream, EveryRunGivesTheSameBits) {
  const Bits first = run_on(inputs);
  for (int run = 0; run < 3; ++run) EXPECT_TRUE(run_on(inputs) == first) << "run " << run;
  context.emplace(stream.get());
  EXPECT_TRUE(run_on(inputs) == first) << "in a new context";
}

TEST_P(CudaStream, WorkWaitsItsTurnOnTheCallersStream) {
  const Tensors late = random_inputs(2);
  const Bits expected = run_on(late);
  ASSERT_FALSE(run_on(inputs) == expected);

  // A kernel on any other stream would start during the spin, and see the old inputs.
  spin<<<1, 1, 0, stream.get()>>>(50'000'000);
  queue_inputs(late);
  EXPECT_TRUE(run_on(inputs) == expected);
}

// A capture also fails if a call waits for the device.
TEST_P(CudaStream, AGraphReplaysOnChangedInput) {
  if (GetParam().calls_vendor) run_on(inputs);
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  EXPECT_NO_THROW(GetParam().run(*context, inputs, outputs));
  check(cudaStreamEndCapture(stream.get(), &graph));
  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));

  // The graph's workspace must survive a call that needs a larger one.
  context->workspace(std::size_t{64} << 20);
  for (const unsigned seed : {2U, 3U}) {
    const Tensors changed = random_inputs(seed);
    const Bits expected = run_on(changed);
    queue_inputs(changed);
    check(cudaGraphLaunch(replay, stream.get()));
    EXPECT_TRUE(take_outputs() == expected) << "seed " << seed;
  }
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
}

INSTANTIATE_TEST_SUITE_P(
    Cuda, CudaStream,
    testing::Values(scan("short_rows", {5000, 16}, 1), scan("long_rows", {300, 3000}, 1),
                    scan("one_row", {1 << 21}, 0), scan("strided", {3000, 300}, 0),
                    mean("rows", {3000, 300}, 1), mean("columns", {30000, 30}, 0),
                    mean("one_row", {1 << 21}, 0), diagonal(), eigh(5000, 3), eigh(500, 16),
                    eigh(20, 40), eigh(3, 256, true)),
    testing::PrintToStringParamName());

// The typed suite's oracle can't afford the batch at which cuBLAS computes a triangle in panels.
// Small integers make every sum exact.
TEST(Cublas, ComputesAHermitianProductInPanels) {
  using Complex = std::complex<float>;
  constexpr std::size_t n = 530;
  constexpr std::size_t count = 31;
  std::mt19937 engine(1);
  const auto small = [&] { return static_cast<float>(engine() % 5) - 2; };
  std::vector<Complex> vectors(count * n * n);
  std::vector<float> weights(count * n);
  for (Complex& entry : vectors) entry = {small(), small()};
  for (float& weight : weights) weight = small();

  gk::CudaContext context;
  gk::Tensor<Complex, gk::CudaContext> v(context, {count, n, n});
  gk::Tensor<Complex, gk::CudaContext> da(context, {count, n, n});
  Tensor dw(context, {count, n});
  v.copy_from_host(vectors);
  dw.copy_from_host(weights);
  for (const auto& [down, across] : {std::pair{n, std::size_t{1}}, std::pair{std::size_t{1}, n}}) {
    gk::eigvalsh_grad(context, gk::TensorView(v.data(), v.shape(), {n * n, down, across}), dw, da);
    const std::vector<Complex> got = da.to_host();
    for (int sample = 0; sample < 20000; ++sample) {
      const std::size_t place = engine() % got.size();
      const std::size_t member = place / (n * n);
      const Complex* left = &vectors[member * n * n + place / n % n * down];
      const Complex* right = &vectors[member * n * n + place % n * down];
      Complex expected = 0;
      for (std::size_t k = 0; k < n; ++k) {
        expected += left[k * across] * weights[member * n + k] * std::conj(right[k * across]);
      }
      ASSERT_EQ(got[place], expected) << "at " << place << ", row stride " << down;
    }
  }
}

TEST(CudaMemory, ManySmallMatricesNeedNoWorkspace) {
  const std::int64_t count = budget().batch(1'000'000, 3);
  gk::CudaContext owner;
  Tensor one(owner, {3, 3});
  one.copy_from_host(std::vector<float>{3, 0, 0, 0, 1, 0, 0, 0, 2});
  Tensor w(owner, {count, 3});
  Tensor v(owner, {count, 3, 3});

  gk::CudaContext refusing(
      gk::Allocator{[](std::size_t, std::size_t) -> void* { throw std::bad_alloc(); },
                    [](void*, std::size_t, std::size_t) {}});
  gk::eigh(refusing, gk::TensorView<float>(one.data(), {count, 3, 3}, {0, 3, 1}), w, v);
  const std::vector<float> values = w.to_host();
  EXPECT_EQ(std::vector(values.end() - 3, values.end()), (std::vector<float>{1, 2, 3}));
}

TEST(CudaMemory, AFailedAllocationSaysSoAndLeavesTheContextUsable) {
  gk::CudaContext context;
  EXPECT_THROW(Tensor(context, {std::int64_t{1} << 45}), gk::DeviceError);
  static_cast<void>(cudaGetLastError());
  Tensor x(context, {2});
  x.copy_from_host(std::vector<float>{1, 3});
  EXPECT_EQ(gk::mean(context, x).to_host(), std::vector<float>{2});
}

}  // namespace
