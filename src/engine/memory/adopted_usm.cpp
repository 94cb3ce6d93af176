#include "engine/memory/adopted_usm.hpp"

#include <cistern/error.hpp>

namespace cistern::engine {

void adopted_usm::add(const void* pointer, std::shared_ptr<core::memory_source> driver) {
  release(false);
  const std::lock_guard lock{mutex_};
  if (!live_.emplace(pointer, std::move(driver)).second)
    throw invalid_pointer{fmt::format("cannot adopt {}: it is adopted already", pointer)};
}

bool adopted_usm::remove(const void* pointer) {
  const std::lock_guard lock{mutex_};
  return live_.erase(pointer) != 0;
}

bool adopted_usm::free_after(const void* pointer, core::dependencies work) {
  const std::lock_guard lock{mutex_};
  const auto found = live_.find(pointer);
  if (found == live_.end()) return false;
  pending_.push_back({pointer, found->second, std::move(work)});
  live_.erase(found);
  has_pending_ = true;
  return true;
}

bool adopted_usm::release(bool wait) {
  if (!has_pending_) return false;
  std::unique_lock lock{mutex_};
  const std::vector<freed> seen = pending_;
  lock.unlock();
  for (const freed& f : seen) wait ? f.work.wait() : f.work.poll();

  lock.lock();
  const auto busy = std::ranges::partition(pending_, [](const freed& f) { return !f.work.met(); });
  const std::vector<freed> finished(busy.begin(), busy.end());
  pending_.erase(busy.begin(), busy.end());
  has_pending_ = !pending_.empty();
  lock.unlock();
  for (const freed& f : finished) f.driver->release({core::address_of(f.pointer), 0});
  return !finished.empty();
}

}  // namespace cistern::engine
