// Named phases: what is measured while one is open.
#pragma once

#include <cistern/kind.hpp>
#include <cistern/region.hpp>
#include <cistern/statistics.hpp>

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/debug/profiler_range.hpp"
#include "trace/recorder.hpp"

namespace cistern::engine {

class resource;

// What a cistern::scope is a handle to. It is open from its construction. Thread-safe.
class scope_state {
public:
  explicit scope_state(std::string_view name);
  scope_state(const scope_state&) = delete;
  scope_state& operator=(const scope_state&) = delete;
  ~scope_state() { close(); }

  // Its figures stay as they are from then on. Does nothing the second time.
  void close();
  [[nodiscard]] scope_statistics stats(kind memory) const;

private:
  friend class open_scopes;

  const std::string name_;
  std::optional<profiler_range> range_;
  std::array<scope_statistics, 4> by_kind_;
};

// The scopes that are open. While there is one, every pool leaves its fast paths, and reports its
// allocations and frees here. Thread-safe.
//
// Live bytes can have a peak only just before a free, so that is when they are added up, from the
// pools' own counts. No allocation may begin meanwhile: a thread could otherwise free a block that
// has been counted and allocate one that is about to be, although the two never were live together.
class open_scopes {
public:
  [[nodiscard]] bool any() const { return any_.load(std::memory_order_relaxed); }

  // ---- What the pools and the transfers report

  void add_pool(resource& pool);
  void remove_pool(const resource& pool);

  void before_allocation();
  void after_allocation(kind memory, std::size_t bytes);
  void before_free(kind memory);
  void after_copy(std::size_t bytes);

  // Writes each scope's beginning and end to a trace from now on, or with null to none. Those that
  // are open end in the former trace, and begin in the new one.
  void record_to(core::recorder* trace);

private:
  friend class scope_state;

  void open(scope_state& scope);
  bool close(scope_state& scope);
  scope_statistics read(const scope_state& scope, kind memory);

  // These need the lock.
  std::size_t note_live_bytes(kind memory);
  void update_pools();
  void record(core::recorded_event::action what, const scope_state& scope);

  std::mutex mutex_;
  std::vector<scope_state*> scopes_;
  std::vector<resource*> pools_;
  core::recorder* trace_ = nullptr;
  std::uint64_t bytes_copied_ = 0;  // while any scope was open
  std::atomic<bool> any_{false};
};

// Stands at the entry of a transfer. It is a range in profilers, and counts the bytes for the open
// scopes unless an exception ends it.
class observed_transfer {
public:
  observed_transfer(const char* name, std::size_t bytes);
  observed_transfer(const char* name, std::span<const untyped::piece> pieces);
  observed_transfer(const observed_transfer&) = delete;
  observed_transfer& operator=(const observed_transfer&) = delete;
  ~observed_transfer();

private:
  const profiler_range range_;
  const std::size_t counted_bytes_;  // 0 if no scope is open
  const int exceptions_;
};

}  // namespace cistern::engine
