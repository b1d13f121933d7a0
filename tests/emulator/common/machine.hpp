#pragma once

// What the runtimes of CUDA and HIP have in common: devices, streams, graphs and launches.

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/kernel.hpp"

namespace emulator {

/// Both runtimes give these errors these numbers.
enum class Status {
  ok = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_configuration = 9,
  invalid_device = 101,
  invalid_handle = 400,
  forbidden_in_capture = 900,
  capture_invalidated = 901
};

const char* name_of(Status status);

using Command = std::function<void()>;
using Graph = std::vector<Command>;

/// Its commands run only when someone waits for it, so work on the wrong stream comes too late.
struct Stream {
  int device;
  std::vector<Command> queued = {};
  std::optional<Graph> capture = {};
  bool capture_is_spoiled = false;
};

class Machine {
 public:
  static constexpr int devices = 2;
  /// Few, so that small inputs get the plans of large ones.
  static constexpr int compute_units = 4;

  int current_device = 0;
  /// Whether this thread may allocate and free during a capture.
  bool relaxed = false;
  GlobalMemory memory;

  Status allocate(void** data, std::size_t bytes);
  Status free(void* data);
  Status copy(void* to, const void* from, std::size_t bytes, Stream& stream);
  Status fill(void* to, int byte, std::size_t bytes, Stream& stream);

  Stream& make_stream();
  /// A null handle is the current device's default stream.
  Stream& stream(void* handle);
  Status submit(Stream& stream, Command command) const;
  Status synchronize(Stream& stream);
  /// For a call that allocates or frees: it spoils every capture, unless the mode is relaxed.
  Status forbid_in_capture();

  /// `load` is called at the first launch. `handle` is the host function that stands for the
  /// kernel.
  void add_kernel(const void* handle, const std::string& name,
                  std::function<std::unique_ptr<Kernel>()> load);
  Status launch(const void* handle, Launch launch, void** arguments, Stream& stream);
  /// With GRADKERN_REQUIRE_EVERY_KERNEL set, faults if one of gradkern's was never launched.
  void report() const;

 private:
  struct Entry {
    std::function<std::unique_ptr<Kernel>()> load;
    std::unique_ptr<Kernel> kernel;
    u64 launches = 0;
  };
  using Kernels = std::map<std::string, Entry>;

  static void drain(Stream& stream);

  /// The default streams come first.
  std::list<Stream> streams_{{0}, {1}};
  /// By name, because several files may each hold a copy.
  Kernels kernels_;
  std::map<const void*, Kernels::iterator> handles_;
};

/// The process's, for one thread at a time.
Machine& machine();

/// Prints the fault, and ends the process with exit code 3.
[[noreturn]] void stop_at(const Fault& error, const std::string& kernel = "");

}  // namespace emulator
