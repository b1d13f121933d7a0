#include "harness.hpp"

#include <benchmark/benchmark.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <thread>

namespace bench {
namespace {

constexpr const char* usage = R"(gradkern's options, beside Google Benchmark's:
  --threads=N             default: the cores that the process may use
  --instruction_set=NAME  baseline, avx2 or avx512; default: the best
  --seconds=S             time to spend on each contender; default: 0.15
)";

struct Settings {
  std::optional<gk::CpuContext> context;
  std::optional<Eigen::ThreadPool> peer_pool;
  double seconds = 0.15;
};

Settings& settings() {
  static Settings instance;
  return instance;
}

double seconds_for(std::int64_t calls, const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < calls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Catches a contender that computes something else. The tests hold the error bounds.
bool agree(const std::vector<double>& first, const std::vector<double>& second) {
  constexpr double tolerance = 0.02;  // a few roundings to bfloat16
  double scale = 0;
  for (const double value : first) scale = std::isinf(value) ? scale : std::max(scale, value);
  return std::ranges::equal(first, second, [&](double a, double b) {
    return a == b || std::abs(a - b) <= tolerance * scale;
  });
}

/// The text after "--name=", if an argument begins so.
std::optional<std::string> take_option(std::vector<char*>& arguments, const std::string& name) {
  const std::string prefix = "--" + name + "=";
  const auto found = std::ranges::find_if(
      arguments, [&](std::string_view argument) { return argument.starts_with(prefix); });
  if (found == arguments.end()) return std::nullopt;
  std::string value = *found + prefix.size();
  arguments.erase(found);
  return value;
}

gk::InstructionSet instruction_set_named(const std::string& name) {
  using enum gk::InstructionSet;
  for (const gk::InstructionSet set : {baseline, avx2, avx512}) {
    if (name == to_string(set)) return set;
  }
  throw std::invalid_argument("instruction_set is " + name + ", expected baseline, avx2 or avx512");
}

void configure(std::vector<char*>& arguments) {
  const auto threads = take_option(arguments, "threads");
  settings().context = threads ? gk::CpuContext(std::stoi(*threads)) : gk::CpuContext();
  settings().peer_pool.emplace(std::max(context().threads() - 1, 1));
  if (const auto name = take_option(arguments, "instruction_set")) {
    context().set_instruction_set(instruction_set_named(*name));
  }
  benchmark::AddCustomContext("instruction_set", to_string(context().instruction_set()));
  if (const auto seconds = take_option(arguments, "seconds")) {
    settings().seconds = std::stod(*seconds);
  }
}

}  // namespace

gk::CpuContext& context() { return *settings().context; }

void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& body) {
  Eigen::ThreadPool& pool = *settings().peer_pool;
  const std::int64_t shares = std::min<std::int64_t>(count, context().threads());
  if (shares == 0) return;
  Eigen::Barrier done(static_cast<unsigned>(shares - 1));
  for (std::int64_t share = 1; share < shares; ++share) {
    pool.Schedule([&, share] {
      body(count * share / shares, count * (share + 1) / shares);
      done.Notify();
    });
  }
  body(0, count / shares);
  done.Wait();
}

float random_number(std::uint64_t seed, std::int64_t index) {
  // SplitMix64's hash, then the sum of its four quarters, whose variance is 2^32 / 3.
  std::uint64_t bits = (static_cast<std::uint64_t>(index) + (seed << 40) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  bits ^= bits >> 31;
  int sum = -2 * 0xffff;
  for (int shift = 0; shift < 64; shift += 16) sum += static_cast<int>(bits >> shift & 0xffff);
  return static_cast<float>(sum) * (std::sqrt(3.0F) / 0x1p16F);
}

void Run::time(const std::function<void()>& call) {
  constexpr double shortest_sample = 50e-6;  // a thousand times what reading the clock takes
  constexpr std::size_t fewest_samples = 3;
  // The threads of the contender before this one stop spinning.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));

  call();
  std::int64_t calls = 1;
  std::vector<double> samples;
  for (double spent = 0; spent < settings().seconds || samples.size() < fewest_samples;) {
    const double elapsed = seconds_for(calls, call);
    if (elapsed < shortest_sample) {
      calls *= 2;
    } else {
      samples.push_back(elapsed / static_cast<double>(calls));
      spent += elapsed;
    }
  }
  std::ranges::sort(samples);
  seconds_ = samples[samples.size() / 2];
}

Case::Case(const std::string& operation, const std::string& type, const gk::Dims& shape,
           const std::string& options)
    : name_(operation + "/" + type + "/") {
  for (int axis = 0; axis < shape.size(); ++axis) {
    name_.append(axis > 0 ? "x" : "").append(std::to_string(shape[axis]));
  }
  if (!options.empty()) name_.append("/").append(options);
}

void Case::add(const std::string& contender, const std::function<void(Run&)>& body) const {
  const auto measure = [name = name_, body](benchmark::State& state) {
    static std::map<std::string, std::vector<double>> first_results;
    Run run;
    for ([[maybe_unused]] auto iteration : state) {
      body(run);
      state.SetIterationTime(run.seconds());
    }
    if (run.magnitudes().empty()) return;
    if (!agree(first_results.try_emplace(name, run.magnitudes()).first->second, run.magnitudes())) {
      state.SkipWithError("the result has a NaN, or differs from the first contender's");
    }
  };
  // One iteration, whose time is the median: Google Benchmark's own loop gives a mean.
  benchmark::RegisterBenchmark((name_ + "/" + contender).c_str(), measure)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void Case::add_floor(std::int64_t bytes_read, std::int64_t bytes_written, Written written) const {
  add("floor", [=](Run& run) { run.time(make_traffic(bytes_read, bytes_written, written)); });
}

}  // namespace bench

int main(int argc, char** argv) try {
  std::vector<char*> arguments(argv, argv + argc);
  bench::configure(arguments);
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data(), [] { std::fputs(bench::usage, stdout); });
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 1;
  bench::add_cases();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
