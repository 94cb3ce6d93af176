#pragma once

#include "pool/pool.hpp"

namespace cistern::core {

// One request's search for memory that its heap does not have at hand. Each step returns the
// block's address, or 0 to go on to the next.
class pool::miss {
public:
  miss(pool& p, queue_heap& h, request r)
      : pool_{p}, heaps_{p.heaps_}, own_{h}, request_{r}, class_{heaps_.rules.class_of(r.span())} {}

  address search();

private:
  // miss.cpp: memory that the pool has
  address at_hand();
  address from_own_pending();
  address from_common();
  void gather_idle_memory();
  [[nodiscard]] bool lends(const queue_heap& lender) const;
  bool move_idle_to_common(queue_heap& lender);
  address from_backlog();
  bool wait_for_backlog(queue_heap& h);
  [[nodiscard]] std::size_t gathering_limit() const;
  [[nodiscard]] std::size_t pending_limit() const;
  [[nodiscard]] bool may_grow_by(std::size_t slack) const;
  [[nodiscard]] bool is_within_allowance(std::size_t held) const;
  address without_caching();

  // growth.cpp: memory from the driver, and what is left when that has none
  address by_growing();
  void make_way(std::vector<claim> units, growth_plan& how);
  address receive_new(segment memory);
  address by_joining(const std::vector<claim>& pieces);
  address under_pressure();
  void take_over_pending(queue_heap& h);
  address from_any_heap(std::optional<size_class> only, std::size_t tolerance);
  address by_releasing();
  address by_trimming_others();
  [[nodiscard]] std::optional<segment> best_run(std::span<const segment> runs,
                                                std::size_t tolerance) const;
  address serve(const claim& c, request r);

  pool& pool_;
  heap_set& heaps_;
  queue_heap& own_;
  const request request_;
  const size_class class_;
};

}  // namespace cistern::core
