#pragma once

#include "base/guarded.hpp"
#include "device/device.hpp"
#include "pool/budget.hpp"

namespace cistern::engine {

// How much of a device is free. Where the driver over-commits, only that figure can tell that other
// programs have filled the card, but some cards lack it, and on some it never changes. Thread-safe.
class memory_gauge {
public:
  // `held` counts the device memory of all pools on the card.
  memory_gauge(const core::device_api& of, std::shared_ptr<const core::budget> held);

  [[nodiscard]] std::optional<std::size_t> free_bytes() const;

  // Calls `take`, unless the driver would have to page to give `bytes`. False if nothing was taken.
  bool take_if_free(std::size_t bytes, const std::function<bool()>& take,
                    const std::function<void()>& give_back);
  void note_release(std::size_t bytes);

private:
  [[nodiscard]] std::optional<std::size_t> read() const;
  bool use_up_cache(std::size_t bytes);

  const core::device_api& device_;
  const std::shared_ptr<const core::budget> held_;
  const bool overcommits_;
  core::guarded<std::size_t> perhaps_cached_{};
  mutable std::atomic<std::size_t> first_reading_{core::unlimited};
  mutable std::atomic<bool> has_changed_{false};
};

}  // namespace cistern::engine
