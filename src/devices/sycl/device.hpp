#pragma once

#include <mutex>

#include "devices/cuda/device.hpp"
#include "devices/sycl/backend.hpp"

namespace cistern::on_sycl {

class context;

// A sycl::device. There is one for each, for the life of the process.
class device final : public core::device_api {
public:
  explicit device(sycl::device d);

  [[nodiscard]] const core::device_facts& facts() const override { return facts_; }
  [[nodiscard]] std::optional<std::size_t> free_bytes() const override;
  [[nodiscard]] bool has_kernels() const override;
  bool gain_access(const core::device_api& other, kind memory) override {
    return card != nullptr && card->gain_access(other, memory);
  }
  std::shared_ptr<core::context_api> open(bool own_context) override;

  // The one object for this device in a context, for as long as anybody holds it.
  std::shared_ptr<context> in(const sycl::context& wanted);
  // The context that stands for all on this device, where the runtime keeps none of them apart.
  std::shared_ptr<context> only_context();
  [[nodiscard]] bool runs_library_kernels() const;

  const sycl::device handle;
  const bool is_cpu = handle.is_cpu();
  // The same card through NVIDIA's driver, or null. It has the virtual memory, the pinning and the
  // sharing, under any SYCL implementation.
  on_cuda::device* const card;

private:
  core::device_facts facts_;
  mutable std::once_flag asked_for_kernels_;
  mutable bool runs_library_kernels_ = false;

  std::mutex mutex_;
  std::optional<bool> contexts_are_separate_;
  std::shared_ptr<context> only_context_;
  std::vector<std::weak_ptr<context>> contexts_;
};

}  // namespace cistern::on_sycl
