#pragma once

#include <cistern/statistics.hpp>

#include <array>

#include "base/registry.hpp"
#include "device/device.hpp"
#include "pool/budget.hpp"
#include "pool/request.hpp"

namespace cistern::engine {

class resource;

// All the memory of one device: every pool in every context, their budget, and what must be
// decided across them. Thread-safe.
class device_memory {
public:
  using resource_list = std::vector<std::shared_ptr<resource>>;

  explicit device_memory(const core::device_facts& facts);

  void add(const std::shared_ptr<resource>& pool) { resources_.add(pool); }
  // Each handle keeps its pool's context alive too.
  [[nodiscard]] resource_list resources(std::optional<kind> only = std::nullopt) const;

  // ---- Limits

  // Null for a kind that the budget does not count.
  [[nodiscard]] std::shared_ptr<core::budget> budget_for(kind memory) const {
    return core::is_budgeted(memory) ? budget_ : nullptr;
  }
  // The size of the memory itself.
  [[nodiscard]] const std::shared_ptr<core::budget>& capacity_for(kind memory) const {
    return capacities_[static_cast<std::size_t>(memory)];
  }
  [[nodiscard]] std::size_t budget_bytes() const { return budget_->limit(); }
  // Gives back what the pools hold unused above it.
  void set_budget(std::size_t bytes);

  // ---- Shortages

  // Does one thing that may let `needy` have `bytes` more. False if there is nothing left to do.
  bool make_room(resource& needy, std::size_t bytes, bool may_spill);
  // The message of out_of_memory.
  [[nodiscard]] std::string explain_shortage(resource& needy, core::request asked) const;
  // Orders spillable blocks by when they were last held, across pools.
  std::uint64_t next_spill_stamp() { return ++spill_stamp_; }

  // ---- All pools as one

  [[nodiscard]] statistics stats(kind memory);
  void reset_peaks();
  [[nodiscard]] spill_statistics spill_stats() const;
  // Gives unused memory back until at most `keep` bytes are reserved. Returns the bytes.
  std::size_t trim(kind memory, std::size_t keep) const;
  // Suspends every pool that can be. The others spill what they can, and are trimmed. Throws
  // unsupported if `required` is among the others.
  void suspend(resource& required) const;
  void resume() const;

private:
  [[nodiscard]] resource_list rivals_of(resource& needy, std::size_t bytes) const;

  const std::shared_ptr<core::budget> budget_ = std::make_shared<core::budget>();
  std::array<std::shared_ptr<core::budget>, 4> capacities_;
  std::array<std::atomic<std::size_t>, 4> peak_live_{};
  std::atomic<std::uint64_t> spill_stamp_{0};
  core::registry<resource> resources_;
};

}  // namespace cistern::engine
