#include "pool/backing.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cistern::core {

std::vector<range> backing::units_within(range memory) const {
  std::vector<range> found;
  const std::lock_guard lock{mutex_};
  for (auto unit = units_.lower_bound(memory.start);
       unit != units_.end() && unit->first + unit->second.size <= memory.end(); ++unit) {
    found.push_back({unit->first, unit->second.size});
  }
  return found;
}

bool backing::charge(std::size_t bytes, std::size_t asked) {
  if (limits_.charge(bytes, asked)) return true;
  const bool within_budgets = bytes <= std::min(limits_.own.room(), limits_.device->room());
  last_refusal_ = within_budgets ? refusal::driver : refusal::budget;
  return false;
}

void backing::note_refusal(std::size_t bytes) {
  limits_.refund(bytes);
  last_refusal_ = refusal::driver;
  refused_at_ = std::max(peak_reserved_.load(), reserved_ + bytes);
}

void backing::record(range unit, range driver_memory, std::size_t charged, size_class serves) {
  const std::lock_guard lock{mutex_};
  units_.emplace(unit.start, holding{unit.size, driver_memory, charged, serves});
  reserved_ += charged;
  if (serves == size_class::small) reserved_for_small_ += unit.size;
  peak_reserved_ = std::max(peak_reserved_.load(), reserved_.load());
  limits_.capacity->note_peak();
  if (reserved_ > refused_at_) refused_at_ = unlimited;
}

// The record goes first: the driver may hand the same address to another thread at once.
void backing::release(range unit) {
  std::unique_lock lock{mutex_};
  const holding gone = units_.extract(unit.start).mapped();
  reserved_ -= gone.charged;
  if (gone.serves == size_class::small) reserved_for_small_ -= gone.size;
  lock.unlock();

  ++driver_frees_;
  const std::size_t refund = charged_ ? gone.charged : 0;
  try {
    return_to_driver(gone.driver_memory);
  } catch (...) {
    limits_.refund(refund);
    throw;
  }
  limits_.refund(refund);
}

// An empty pool may have rounded its first request up past the budget.
bool backing::set_charged(bool charged) {
  if (charged == charged_) return true;
  if (charged && reserved_ != 0 && !charge(reserved_, saturating_sub(reserved_, driver_page)))
    return false;
  if (!charged) limits_.refund(reserved_);
  limits_.capacity->note_peak();
  charged_ = charged;
  last_refusal_ = refusal::driver;  // if anything does now
  return true;
}

void backing::release_all() noexcept {
  while (!units_.empty())
    warn_on_failure([&] { release({units_.begin()->first, units_.begin()->second.size}); });
}

std::size_t backing::reachable() const {
  const std::size_t held = reserved_;
  return std::min(
      {limits_.limit(), held + std::min(limits_.room(), unlimited - held), refused_at_.load()});
}

std::size_t backing::allowance() const { return std::min(finest_step(), limits_.most_allowance); }

std::size_t backing::step(size_class of) const {
  const auto share_of = [&](std::size_t held, std::size_t first_step) {
    return std::min(std::max(held / tuning::growth_share, first_step), finest_step());
  };
  if (of == size_class::large) return share_of(reserved_, allowance() / tuning::step_share);
  return std::min(share_of(reserved_for_small_, allowance() / tuning::small_step_share),
                  largest_small_step);
}

void backing::reset_peak() {
  const std::lock_guard lock{mutex_};
  peak_reserved_ = reserved_.load();
}

void backing::report(statistics& into) const {
  const std::lock_guard lock{mutex_};
  into.reserved_bytes = charged_ ? reserved_.load() : 0;
  into.peak_reserved_bytes = peak_reserved_;
  into.driver_allocations = driver_allocations_;
  into.driver_frees = driver_frees_;
}

}  // namespace cistern::core
