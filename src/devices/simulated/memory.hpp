// The memory of a simulated device, with real bytes in it. Thread-safe.
#pragma once

#include <atomic>
#include <span>

#include "base/guarded.hpp"
#include "devices/simulated/driver.hpp"

namespace cistern::simulated {

// The host cannot dereference its addresses, as on a card.
class device_memory final : public core::simulated_memory {
public:
  // It takes a part of the address space that neither the host nor another device uses.
  explicit device_memory(const core::driver_profile& rules);

  [[nodiscard]] bool contains(const void* pointer) const;
  // The bytes at a pointer of any kind, as far as they are contiguous. Throws std::logic_error if
  // they are the device's and not mapped.
  std::span<std::byte> bytes_at(const void* pointer, std::size_t most);

  core::address allocate(std::size_t bytes, std::size_t alignment) override;
  bool map(core::range pages) override;
  void release(core::range memory) override;

  std::function<void()> before_release;  // for a driver whose free waits

private:
  device_memory(core::driver_profile rules, core::address first);
  void provide(core::range memory);

  const core::address first_;
  core::guarded<std::map<core::address, std::shared_ptr<std::byte>>> contents_;
};

// Pinned or shared memory.
class host_visible_memory final : public core::memory_source {
public:
  explicit host_visible_memory(std::size_t capacity) : capacity_{capacity} {}

  [[nodiscard]] bool contains(const void* pointer) const;
  [[nodiscard]] std::size_t in_use() const { return in_use_; }

  core::address allocate(std::size_t bytes, std::size_t alignment) override;
  void release(core::range slab) override;
  [[nodiscard]] std::size_t capacity() const override { return capacity_; }
  [[nodiscard]] std::string description() const override { return "simulated host memory"; }

private:
  const std::size_t capacity_;
  std::atomic<std::size_t> in_use_{0};
  mutable core::guarded<std::map<core::address, std::size_t>> slabs_;
};

}  // namespace cistern::simulated
