#include "pool/budget.hpp"

#include <algorithm>
#include <thread>

namespace cistern::core {

std::size_t budget::limit() const { return std::min(own_limit(), outer_limit()); }

std::size_t budget::room() const {
  const auto left = [](const budget& b) { return saturating_sub(b.limit_, b.used_); };
  return std::min(left(*this), outer_ ? left(*outer_) : unlimited);
}

bool budget::charge_here(std::size_t bytes, std::size_t asked) {
  std::size_t used = used_;
  while ((used == 0 ? std::min(asked, bytes) : bytes) <= saturating_sub(limit_, used)) {
    if (used_.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

bool budget::charge(std::size_t bytes, std::size_t asked) {
  if (!charge_here(bytes, asked)) return false;
  if (!outer_ || outer_->charge_here(bytes, asked)) return true;
  used_ -= bytes;
  return false;
}

void budget::refund(std::size_t bytes) {
  used_ -= bytes;
  if (outer_) outer_->used_ -= bytes;
}

bool budget::has_moved_since(std::uint64_t movements) {
  const budget& device = outermost();
  while (device.in_transit_ != 0 && device.movements_ == movements) std::this_thread::yield();
  return device.movements_ != movements;
}

void budget::enrol(std::weak_ptr<budget_holder> holder) {
  budget& device = outermost();
  const std::lock_guard lock{device.mutex_};
  std::erase_if(device.holders_, [](const auto& old) { return old.expired(); });
  device.holders_.push_back(std::move(holder));
}

std::vector<std::shared_ptr<budget_holder>> budget::holders() {
  std::vector<std::shared_ptr<budget_holder>> alive;
  budget& device = outermost();
  const std::lock_guard lock{device.mutex_};
  for (const auto& holder : device.holders_) {
    if (auto owner = holder.lock()) alive.push_back(std::move(owner));
  }
  return alive;
}

}  // namespace cistern::core
