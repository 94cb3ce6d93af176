#pragma once

#include <cistern/kind.hpp>

#include <atomic>
#include <memory>

#include "base/size.hpp"

namespace cistern::core {

// Whether a device's budget counts memory of this kind.
constexpr bool is_budgeted(kind memory) { return memory == kind::device || memory == kind::shared; }

// A limit on reserved bytes, which several pools may share.
class budget {
public:
  explicit budget(std::size_t limit = unlimited) : limit_{limit} {}

  void set_limit(std::size_t bytes) { limit_ = bytes; }
  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] std::size_t room() const { return saturating_sub(limit_, used_); }

  // Charges `bytes` if they fit. An unused budget lets them pass as long as `asked`, the size
  // before rounding, fits: so an empty pool can always serve a request for its whole budget.
  [[nodiscard]] bool charge(std::size_t bytes, std::size_t asked);
  void refund(std::size_t bytes) { used_ -= bytes; }

  // The most that was charged at any call of note_peak().
  [[nodiscard]] std::size_t peak() const { return peak_; }
  void note_peak();
  void reset_peak();

  // While memory is on its way to or from the driver, or between two heaps, it is charged but no
  // search can see it. A thread that finds nothing must not give up if that overlapped its search.
  class transfer_guard {
  public:
    explicit transfer_guard(budget& b) : budget_{b} { ++budget_.in_transit_; }
    transfer_guard(const transfer_guard&) = delete;
    transfer_guard& operator=(const transfer_guard&) = delete;
    ~transfer_guard() {
      if (moved_) ++budget_.movements_;
      --budget_.in_transit_;
    }

    void note_movement() { moved_ = true; }

  private:
    budget& budget_;
    bool moved_ = false;
  };

  [[nodiscard]] std::uint64_t movements() const { return movements_; }

  // Whether memory has moved since `movements` was read, after waiting for any that is on its way.
  [[nodiscard]] bool has_moved_since(std::uint64_t movements) const;

private:
  std::atomic<std::size_t> limit_;
  std::atomic<std::size_t> used_{0};
  std::atomic<std::size_t> peak_{0};
  std::atomic<unsigned> in_transit_{0};
  std::atomic<std::uint64_t> movements_{0};
};

// The three budgets that bind one pool. Its memory is charged to all of them.
struct limits {
  budget own;
  const std::shared_ptr<budget> device;    // the user's limit for all pools on the device
  const std::shared_ptr<budget> capacity;  // the size of the memory itself
  const std::size_t most_allowance = 0;    // see backing::allowance()

  [[nodiscard]] std::size_t limit() const;
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] bool charge(std::size_t bytes, std::size_t asked);
  void refund(std::size_t bytes);
};

}  // namespace cistern::core
