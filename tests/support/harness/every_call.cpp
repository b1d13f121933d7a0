#include "support/harness/every_call.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "support/harness/make_calls.hpp"

namespace test {
namespace {

/// Repeats after a prime number of elements, because drawing them all would outlast the calls.
Array repeating_noise(Type type, const Dims& shape, Random& random) {
  const Index size = product(shape);
  const Array period = Array::generate(type, {std::min<Index>(size, 4099)},
                                       [&](Index) { return random.normal(type); });
  Array values(type, shape);
  for (Index first = 0; first < size; first += period.size()) {
    const auto piece = period.bytes(0, std::min(period.size(), size - first));
    std::ranges::copy(piece, values.bytes(first).data());
  }
  return values;
}

}  // namespace

void for_each_tensor_call(Type type, const Dims& shape, Random& random, const CallVisitor& visit) {
  const Array x = repeating_noise(type, shape, random);
  for (const int axis : {1, 2}) {
    const gk::LogcumsumexpOptions scan{
        .axis = axis, .exclusive = random.one_in(2), .reverse = random.one_in(2)};
    visit(logcumsumexp(x, scan, shape));
    visit(logcumsumexp_grad(x, x, scan));
    visit(logcumsumexp_jvp(x, x, scan, shape));
    const Array dy = repeating_noise(type, {shape[0], shape[3 - axis]}, random);
    visit(mean(x, {.axes = {axis}}, dy.shape()));
    visit(mean_grad(dy, {.axes = {axis}}, shape));
  }
  const Array dy = repeating_noise(type, {shape[0], std::min(shape[1], shape[2])}, random);
  visit(diagonal(x, {.axis1 = 1, .axis2 = 2}, dy.shape()));
  visit(diagonal_grad(dy, {.axis1 = 1, .axis2 = 2}, shape));
}

void for_each_matrix_call(Type type, Index batch, Index n, Random& random,
                          const CallVisitor& visit) {
  // The derivatives do the same work whether or not v is unitary.
  const Array a = repeating_noise(type, {batch, n, n}, random);
  const Array v = repeating_noise(type, a.shape(), random);
  const Array w = repeating_noise(info(type).real, {batch, n}, random);
  visit(eigh(a));
  visit(eigvalsh(a, gk::Uplo::upper));
  visit(eigvalsh_grad(v, w));
  visit(eigh_grad(w, v, w, a));
  visit(eigvalsh_jvp(v, a));
  visit(eigh_jvp(w, v, a));
  const Function exp{Function::exp};  // the one that takes any eigenvalue
  visit(matrix_function(a, exp, random.pick({Eigenpairs::wanted, Eigenpairs::left_out})));
  visit(matrix_function_grad(w, v, a, exp));
}

void for_each_call(Type type, Random& random, const CallVisitor& visit) {
  for (const Dims& shape : {Dims{1, 4, 4}, {1, 1, 300000}, {1, 500, 600}, {30000, 3, 3}}) {
    for_each_tensor_call(type, shape, random, visit);
  }
  const std::pair<Index, Index> matrices[] = {{1, 3},  {3000, 3}, {70, 20},
                                              {1, 40}, {4, 100},  {1, 200}};
  for (const auto& [batch, n] : matrices) for_each_matrix_call(type, batch, n, random, visit);
}

std::size_t checksum(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

HostCall::HostCall(const Call& call) : call_(call) {
  for (const Array* input : call.inputs) arguments_.push_back(*input);
  for (const auto& [type, shape] : call.outputs) arguments_.emplace_back(type, shape);
  for (Array& argument : arguments_) views_.push_back(view_of(argument));
}

void HostCall::run(Device& device) {
  for (std::size_t i = call_.inputs.size(); i < arguments_.size(); ++i) {
    std::ranges::fill(arguments_[i].bytes(), std::byte{0xff});
  }
  call_.invoke(device, views_);
}

std::size_t HostCall::checksum() const {
  std::size_t sum = 0;
  for (std::size_t i = call_.inputs.size(); i < arguments_.size(); ++i) {
    sum += test::checksum(arguments_[i].bytes());
  }
  return sum;
}

}  // namespace test
