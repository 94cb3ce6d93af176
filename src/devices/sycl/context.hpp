#pragma once

#include "devices/sycl/device.hpp"

namespace cistern::on_sycl {

// One device in a sycl::context.
class context final : public core::context_api, public std::enable_shared_from_this<context> {
public:
  context(on_sycl::device& on, sycl::context c);

  [[nodiscard]] on_sycl::device& owner() const override { return device_; }
  [[nodiscard]] std::size_t address_space() const override {
    return std::hash<sycl::context>{}(handle);
  }

  core::memory_source& source(kind memory) override {
    return *sources_.at(static_cast<std::size_t>(memory));
  }
  [[nodiscard]] kind classify(const void* pointer) const override;
  std::shared_ptr<core::context_api> untrusted_peer_at(const void* pointer) override;

  std::shared_ptr<core::stream> make_stream(const queue_options& options,
                                            std::shared_ptr<core::error_log> errors) override;
  std::shared_ptr<core::stream> wrap(void* native, std::function<void()> on_release) override;

  bool pin(core::range memory) override;
  void unpin(core::address start) override;

  std::size_t export_allocation(core::address inside, core::driver_handle& name) override;
  core::address import_allocation(const core::driver_handle& name, int exporting_process) override;
  void close_import(core::address allocation) override;

  const sycl::context handle;

private:
  on_sycl::device& device_;
  const backend::place place_{device_.handle, handle};
  std::array<std::unique_ptr<core::memory_source>, 3> sources_;
};

}  // namespace cistern::on_sycl
