#pragma once

#include <cistern/device.hpp>
#include <cistern/kind.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pool/budget.hpp"

namespace cistern::detail {

class pool_state;
class queue_state;

// What the queues of one context on one device share.
class context_state {
public:
  context_state(sycl::context c, device_state& d) : context{std::move(c)}, device{d} {}

  pool_state& default_pool(kind memory) {
    pool_state* const found = default_pool_if_any(memory);
    return found != nullptr ? *found : create_default_pool(memory);
  }

  [[nodiscard]] pool_state* default_pool_if_any(kind memory) const {
    return defaults_[static_cast<std::size_t>(memory) % defaults_.size()].load(
        std::memory_order_acquire);
  }

  void set_default_pool(const std::shared_ptr<pool_state>& replacement);

  // Whether none of the pools that were ever its defaults has a block or a handle.
  [[nodiscard]] bool is_unused();

  // The one object that a higher layer keeps for this context: the transfer engine.
  template <class T, class Make>
  T& attachment(Make make) {
    std::call_once(attached_, [&] { attachment_ = make(); });
    return *static_cast<T*>(attachment_.get());
  }

  const sycl::context context;
  device_state& device;

private:
  [[gnu::noinline]] pool_state& create_default_pool(kind memory);

  std::array<std::atomic<pool_state*>, 4> defaults_{};
  std::mutex mutex_;
  std::vector<std::shared_ptr<pool_state>> pools_;  // former defaults too: they may be in use
  std::once_flag attached_;
  std::shared_ptr<void> attachment_;
};

// One for each device that has been opened, for the life of the process.
class device_state {
public:
  // With `own_context`, and unless the device is open already, its context spans no other device.
  static device_state& of(const sycl::device& d, bool own_context = false);

  device_state(sycl::device d, bool own_context);

  // The context of Cistern's own queues.
  std::shared_ptr<context_state> home();
  std::shared_ptr<context_state> context_for(const sycl::context& context);

  std::shared_ptr<queue_state> default_queue();
  void set_default_queue(const std::shared_ptr<queue_state>& replacement);

  // Bytes for a budget's text, on this device.
  [[nodiscard]] std::size_t resolve(const cistern::budget& limit, kind memory) const;

  const sycl::device device;
  const device_info info;
  const bool is_cpu = device.is_cpu();
  const bool can_stage;  // the host may fill one part of pinned memory as the device reads another
  const std::shared_ptr<core::budget> budget = std::make_shared<core::budget>();

private:
  bool contexts_are_separate();

  const bool own_context_;
  std::mutex mutex_;
  std::optional<bool> separate_;
  std::mutex switching_;  // one change of the default queue at a time
  std::shared_ptr<context_state> home_;
  std::vector<std::shared_ptr<context_state>> contexts_;
  std::shared_ptr<queue_state> default_queue_;
};

}  // namespace cistern::detail
