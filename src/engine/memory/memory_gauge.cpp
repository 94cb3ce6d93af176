#include "engine/memory/memory_gauge.hpp"

#include "pool/driver_rules.hpp"

namespace cistern::engine {

memory_gauge::memory_gauge(const core::device_api& of, std::shared_ptr<const core::budget> held)
    : device_{of},
      held_{std::move(held)},
      overcommits_{core::overcommits(of.facts().info.backend)} {}

std::optional<std::size_t> memory_gauge::read() const {
  const std::optional<std::size_t> reading = device_.free_bytes();
  std::size_t first = core::unlimited;
  if (reading && !first_reading_.compare_exchange_strong(first, *reading) && first != *reading)
    has_changed_ = true;
  return reading;
}

std::optional<std::size_t> memory_gauge::free_bytes() const {
  if (!overcommits_) return device_.free_bytes();
  const std::optional<std::size_t> reading = read();
  if (!reading || (*reading == 0 && !has_changed_)) return std::nullopt;
  return std::min(*reading, held_->room());
}

// What the driver may have kept of our releases is room too, but only once.
bool memory_gauge::use_up_cache(std::size_t bytes) {
  return perhaps_cached_.with([&](std::size_t& cached) {
    if (bytes > cached) return false;
    cached -= bytes;
    return true;
  });
}

// A figure is believed once it has been seen to change, if need be by the request itself.
bool memory_gauge::take_if_free(std::size_t bytes, const std::function<bool()>& take,
                                const std::function<void()>& give_back) {
  const std::optional<std::size_t> reading = overcommits_ ? read() : std::nullopt;
  if (!reading || use_up_cache(core::saturating_sub(bytes, *reading))) return take();
  if (has_changed_ || !take()) return false;
  std::ignore = read();
  if (!has_changed_) return true;
  give_back();
  return false;
}

void memory_gauge::note_release(std::size_t bytes) {
  if (bytes > core::largest_cached_by_driver) return;
  perhaps_cached_.with([&](std::size_t& cached) {
    cached = std::min(cached + bytes, core::most_cached_by_driver(held_->limit()));
  });
}

}  // namespace cistern::engine
