// A device that needs no driver, for tests. It moves real bytes, as late as the rules allow.
#pragma once

#include <set>

#include "device/device.hpp"
#include "devices/simulated/memory.hpp"
#include "devices/simulated/stream.hpp"

namespace cistern::simulated {

struct device_options {
  core::driver_profile driver{.capacity = core::GiB};
  std::size_t pinned_bytes = core::GiB;
  bool has_kernels = true;
  bool free_waits_for_device = false;
  std::uint64_t seed = 0;  // see scheduler for these two
  unsigned eagerness = 0;
};

// It is its own and only context.
class gpu final : public core::device_api, public core::context_api {
public:
  explicit gpu(const device_options& options = {});

  // Copies at once, between any two ends. It is for kernels.
  void move(core::byte_copy what);

  [[nodiscard]] const core::device_facts& facts() const override { return facts_; }
  [[nodiscard]] std::optional<std::size_t> free_bytes() const override;
  [[nodiscard]] bool has_kernels() const override { return has_kernels_; }
  std::shared_ptr<core::context_api> open(bool own_context) override;

  [[nodiscard]] core::device_api& owner() const override { return const_cast<gpu&>(*this); }
  [[nodiscard]] std::size_t address_space() const override { return core::address_of(this); }
  core::memory_source& source(kind of) override;
  [[nodiscard]] kind classify(const void* pointer) const override;
  std::shared_ptr<core::stream> make_stream(const queue_options& options,
                                            std::shared_ptr<core::error_log> errors) override;
  std::shared_ptr<core::stream> wrap(void* native, std::function<void()> on_release) override;
  bool pin(core::range pageable) override;
  void unpin(core::address start) override;
  std::size_t export_allocation(core::address inside, core::driver_handle& name) override;
  core::address import_allocation(const core::driver_handle& name, int exporting_process) override;
  void close_import(core::address /*allocation*/) override {}

  device_memory memory;
  host_visible_memory pinned;
  host_visible_memory shared;
  core::guarded<std::set<core::address>> pins;
  std::atomic<std::size_t> streams_made{0};
  scheduler commands;

private:
  const core::device_facts facts_;
  const bool has_kernels_;
};

}  // namespace cistern::simulated
