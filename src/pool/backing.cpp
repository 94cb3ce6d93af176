#include "pool/backing.hpp"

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

void backing::record(range unit, range driver_memory) {
  const std::lock_guard lock{mutex_};
  units_.emplace(unit.start, holding{unit.size, driver_memory});
  reserved_ += driver_memory.size;
  peak_reserved_ = std::max(peak_reserved_.load(), reserved_.load());
}

// The record goes first: the driver may hand the same address to another thread at once.
void backing::give_back(range unit) {
  range driver_memory;
  {
    const std::lock_guard lock{mutex_};
    driver_memory = units_.extract(unit.start).mapped().driver_memory;
    reserved_ -= driver_memory.size;
  }
  ++driver_frees_;
  try {
    release(driver_memory);
  } catch (...) {
    budget_.refund(driver_memory.size);
    throw;
  }
  budget_.refund(driver_memory.size);
}

void backing::give_back_all() noexcept {
  while (!units_.empty()) {
    try {
      give_back({units_.begin()->first, units_.begin()->second.size});
    } catch (const std::exception& failure) {
      warn(failure.what());
    }
  }
}

void backing::report(statistics& into) const {
  const std::lock_guard lock{mutex_};
  into.reserved_bytes = reserved_;
  into.peak_reserved_bytes = peak_reserved_;
  into.driver_allocations = driver_allocations_;
  into.driver_frees = driver_frees_;
}

}  // namespace cistern::core
