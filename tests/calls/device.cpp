#include <memory>
#include <tuple>
#include <vector>

#include "support/backends/dispatch.hpp"

namespace test {
namespace {

template <class Entry>
std::unique_ptr<Device> open_device(int threads, const gk::Allocator& allocator) {
  auto device = std::make_unique<DeviceOf<typename Entry::Context>>(
      [&] { return Entry::make(threads, allocator); });
  Entry::configure(device->context());
  return device;
}

template <class... Entries>
std::vector<Backend> describe(const Entries&... entries) {
  return {Backend{entries.name, Entries::budget, Entries::on_host, Entries::takes,
                  open_device<Entries>}...};
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all =
      std::apply([](const auto&... entries) { return describe(entries...); }, backend_list);
  return all;
}

}  // namespace test
