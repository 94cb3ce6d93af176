#pragma once

#include "engine/memory/resource.hpp"

namespace cistern::engine {

// What a spillable_buffer is a handle to.
class spillable_block {
public:
  // Null for 0 bytes. The block takes no memory until it is first held.
  static std::shared_ptr<spillable_block> create(queue_state& q, resource& pool, std::size_t bytes,
                                                 const allocation_options& options);
  spillable_block(std::shared_ptr<resource> pool, spill_item item)
      : pool_{std::move(pool)}, item_{std::move(item)} {}
  spillable_block(const spillable_block&) = delete;
  spillable_block& operator=(const spillable_block&) = delete;
  ~spillable_block();

  // Each hold() needs one let_go() on the same queue, after the last submission that uses it.
  void* hold(queue_state& q, bool writes);
  void let_go(queue_state& q) noexcept;
  void prefetch(queue_state& q);
  [[nodiscard]] bool is_spilled() const;

private:
  void require_usable_from(const queue_state& q) const;

  const std::shared_ptr<resource> pool_;
  spill_item item_;
};

}  // namespace cistern::engine
