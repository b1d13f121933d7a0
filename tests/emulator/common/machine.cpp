#include "common/machine.hpp"

#include <cxxabi.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace emulator {
namespace {

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

/// A program that was linked with -ffast-math flushes subnormals, but its device doesn't.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

}  // namespace

const char* name_of(Status status) {
  static const std::map<Status, const char*> names{
      {Status::ok, "no error"},
      {Status::invalid_value, "invalid value"},
      {Status::out_of_memory, "out of memory"},
      {Status::invalid_configuration, "invalid configuration"},
      {Status::invalid_device, "invalid device"},
      {Status::invalid_handle, "invalid handle"},
      {Status::forbidden_in_capture, "forbidden in a capture"},
      {Status::capture_invalidated, "the capture was invalidated"}};
  return names.contains(status) ? names.at(status) : "a call that isn't emulated";
}

Machine& machine() {
  // Never destroyed, because the program's own destructors may still call it.
  static Machine* const only = [] {
    std::atexit([] { machine().report(); });
    return new Machine;
  }();
  return *only;
}

void stop_at(const Fault& error, const std::string& kernel) {
  std::fflush(stdout);
  std::fprintf(stderr, "emulator: %s\n", error.what());
  if (!kernel.empty()) std::fprintf(stderr, "  in %s\n", demangled(kernel).c_str());
  std::_Exit(3);
}

Status Machine::allocate(void** data, std::size_t bytes) {
  if (const Status status = forbid_in_capture(); status != Status::ok) return status;
  *data = memory.allocate(bytes);
  return *data == nullptr ? Status::out_of_memory : Status::ok;
}

Status Machine::free(void* data) {
  if (const Status status = forbid_in_capture(); status != Status::ok) return status;
  for (Stream& stream : streams_) drain(stream);
  return data == nullptr || memory.free(data) ? Status::ok : Status::invalid_value;
}

Status Machine::copy(void* to, const void* from, std::size_t bytes, Stream& stream) {
  const bool to_device = memory.contains(to);
  const bool from_device = memory.contains(from);
  const Command command = [=, this] {
    std::memcpy(to_device ? memory.access(to, bytes) : to,
                from_device ? memory.access(from, bytes) : from, bytes);
  };
  if (const Status status = submit(stream, command); status != Status::ok) return status;
  // The host's memory is pageable, so a copy to or from it may wait.
  return to_device && from_device ? Status::ok : synchronize(stream);
}

Status Machine::fill(void* to, int byte, std::size_t bytes, Stream& stream) {
  return submit(stream, [=, this] { std::memset(memory.access(to, bytes), byte, bytes); });
}

Stream& Machine::make_stream() { return streams_.emplace_back(Stream{current_device}); }

Stream& Machine::stream(void* handle) {
  return handle != nullptr ? *static_cast<Stream*>(handle)
                           : *std::next(streams_.begin(), current_device);
}

Status Machine::submit(Stream& stream, Command command) const {
  if (stream.device != current_device) return Status::invalid_handle;
  if (stream.capture_is_spoiled) return Status::capture_invalidated;
  (stream.capture ? *stream.capture : stream.queued).push_back(std::move(command));
  return Status::ok;
}

Status Machine::synchronize(Stream& stream) {
  if (stream.capture) {
    stream.capture_is_spoiled = true;
    return Status::forbidden_in_capture;
  }
  drain(stream);
  return Status::ok;
}

Status Machine::forbid_in_capture() {
  Status status = Status::ok;
  for (Stream& stream : streams_) {
    if (stream.capture && !relaxed) status = synchronize(stream);
  }
  return status;
}

void Machine::drain(Stream& stream) try {
  if (stream.queued.empty()) return;
  const DefaultArithmetic arithmetic;
  for (const Command& command : std::exchange(stream.queued, {})) command();
} catch (const Fault& error) {
  stop_at(error);
}

void Machine::add_kernel(const void* handle, const std::string& name,
                         std::function<std::unique_ptr<Kernel>()> load) {
  handles_[handle] = kernels_.try_emplace(name, Entry{std::move(load), nullptr}).first;
}

Status Machine::launch(const void* handle, Launch launch, void** arguments, Stream& stream) {
  const std::string& name = handles_.at(handle)->first;
  Entry& entry = handles_.at(handle)->second;
  try {
    if (!entry.kernel) entry.kernel = entry.load();
  } catch (const Fault& error) {
    stop_at(error, name);
  }
  if (launch.groups == 0 || launch.threads == 0 || launch.threads > entry.kernel->max_threads()) {
    return Status::invalid_configuration;
  }
  for (const auto [offset, size] : entry.kernel->parameters()) {
    launch.arguments.resize(offset + size);
    std::memcpy(&launch.arguments[offset], *arguments++, size);
  }
  return submit(stream, [&, launch = std::move(launch)] {
    ++entry.launches;
    try {
      entry.kernel->run(launch, memory);
    } catch (const Fault& error) {
      stop_at(error, name);
    }
  });
}

void Machine::report() const {
  std::string missing;
  u64 launched = 0;
  u64 launches = 0;
  for (const auto& [name, entry] : kernels_) {
    launched += entry.launches > 0 ? 1 : 0;
    launches += entry.launches;
    if (entry.launches == 0 && name.starts_with("_ZN8gradkern")) {
      missing += "\n  " + demangled(name);
    }
  }
  std::printf("emulator: %lu launches of %lu of the %zu kernels\n", launches, launched,
              kernels_.size());
  if (std::getenv("GRADKERN_REQUIRE_EVERY_KERNEL") != nullptr && !missing.empty()) {
    stop_at(Fault("never launched:" + missing));
  }
}

}  // namespace emulator
