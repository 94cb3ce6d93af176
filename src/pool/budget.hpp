#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/size.hpp"

namespace cistern::core {

// Whoever draws on a budget, and can give memory back when another runs short.
class budget_holder {
public:
  virtual ~budget_holder() = default;

  // Returns idle memory to the driver until at most `keep` bytes are reserved, waiting for
  // pending frees where that helps. Returns the bytes given back.
  virtual std::size_t trim(std::size_t keep) = 0;
};

// A limit on reserved bytes. A pool's budget may lie within its device's, and is then charged
// to both.
class budget {
public:
  explicit budget(std::size_t limit = unlimited, std::shared_ptr<budget> outer = {})
      : limit_{limit}, outer_{std::move(outer)} {}

  void set_limit(std::size_t bytes) { limit_ = bytes; }
  [[nodiscard]] std::size_t limit() const;
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] std::size_t own_limit() const { return limit_; }
  [[nodiscard]] std::size_t outer_limit() const { return outer_ ? outer_->own_limit() : unlimited; }

  // Charges `bytes` if they fit. An unused budget lets them pass as long as `asked`, the size
  // before rounding, fits: so an empty pool can always serve a request for its whole budget.
  [[nodiscard]] bool charge(std::size_t bytes, std::size_t asked);
  void refund(std::size_t bytes);

  // The holders of the outermost budget, which all compete for one device.
  void enrol(std::weak_ptr<budget_holder> holder);
  [[nodiscard]] std::vector<std::shared_ptr<budget_holder>> holders();

  // While memory is on its way to or from the driver, or between two lanes, it is charged but no
  // search can see it. A thread that finds nothing must not give up if that overlapped its search.
  class transit {
  public:
    explicit transit(budget& b) : device_{b.outermost()} { ++device_.in_transit_; }
    transit(const transit&) = delete;
    transit& operator=(const transit&) = delete;
    ~transit() {
      if (moved_) ++device_.movements_;
      --device_.in_transit_;
    }

    void note_movement() { moved_ = true; }

  private:
    budget& device_;
    bool moved_ = false;
  };

  [[nodiscard]] std::uint64_t movements() { return outermost().movements_; }

  // Whether memory has moved since `movements` was read, after waiting for any that is on its way.
  [[nodiscard]] bool has_moved_since(std::uint64_t movements);

private:
  bool charge_here(std::size_t bytes, std::size_t asked);
  budget& outermost() { return outer_ ? *outer_ : *this; }

  std::atomic<std::size_t> limit_;
  std::atomic<std::size_t> used_{0};
  const std::shared_ptr<budget> outer_;  // has no outer budget itself
  std::atomic<unsigned> in_transit_{0};
  std::atomic<std::uint64_t> movements_{0};
  std::mutex mutex_;
  std::vector<std::weak_ptr<budget_holder>> holders_;
};

}  // namespace cistern::core
