#pragma once

#include "engine/memory/resource.hpp"
#include "engine/transfer/transfer.hpp"

namespace cistern::engine {

inline core::range range_of(region r) { return {core::address_of(r.start), r.bytes}; }

// One end of a transfer: checked against its block, if it is pooled, and with the queue declared.
class endpoint {
public:
  // Throws invalid_argument for null, invalid_pointer for a freed block, and out_of_range if the
  // region runs past its block.
  endpoint(queue_state& q, region r);

  // For memory from elsewhere these may ask the runtime, which costs about a microsecond.
  [[nodiscard]] bool is_pageable() const;
  [[nodiscard]] bool is_on_device() const;
  [[nodiscard]] bool is_host_accessible() const;

  // Throws context_mismatch if it is foreign.
  void require_local() const;

  std::byte* const start;
  const std::size_t bytes;
  const std::shared_ptr<resource> pool;  // or null
  const std::optional<kind> memory;      // its pool's, or else what the caller says
  core::range block;                     // empty unless pooled
  bool is_foreign = false;               // in another context, or on another device, than the queue
  std::shared_ptr<context_state> peer;   // of memory that is foreign, and in no pool

private:
  [[nodiscard]] kind classified() const;

  const queue_state& queue_;
  mutable std::optional<kind> classified_;
};

// Whether a copy between these ends must have finished when it returns.
inline bool must_wait(completion done, const endpoint& from, const endpoint& to) {
  if (done != completion::host_ends) return done == completion::all;
  return from.is_host_accessible() || to.is_host_accessible();
}

}  // namespace cistern::engine
