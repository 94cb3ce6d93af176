#pragma once

#include <cistern/region.hpp>

#include <functional>
#include <map>

#include "base/guarded.hpp"
#include "heap/block.hpp"
#include "order/timeline.hpp"

namespace cistern::engine {

class device_state;
class resource;

// The blocks of one pool about which the driver has been given advice. It keeps that with the
// pages, so a free must withdraw it, or the next owner of the memory would inherit it. Thread-safe.
class advised_blocks {
public:
  explicit advised_blocks(resource& pool) : pool_{pool} {}

  // Submits the command that withdraws a piece of advice, and returns the marker of its end.
  using withdrawal = std::function<core::marker_ptr()>;
  // It replaces any earlier one for the same block, device and hint.
  void add(core::address start, const device_state& on, advice hint, withdrawal withdraw);

  [[nodiscard]] bool contains(core::address start);
  // Call just before the block's free, which then follows the withdrawals.
  void withdraw(core::address start);
  // For a block that goes back to the driver, and takes its advice with it.
  void forget(core::address start) { take(start); }

private:
  using withdrawals = std::map<std::pair<const device_state*, advice>, withdrawal>;

  withdrawals take(core::address start);

  resource& pool_;
  core::guarded<std::map<core::address, withdrawals>> by_block_;
  std::atomic<bool> has_had_any_{false};
};

}  // namespace cistern::engine
