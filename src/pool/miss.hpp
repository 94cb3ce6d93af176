#pragma once

#include "pool/pool.hpp"

namespace cistern::core {

// One request's search for memory that its lane does not have at hand. Each step returns the
// block's address, or 0 to go on to the next.
class pool::miss {
public:
  miss(pool& p, lane& l, request r) : pool_{p}, lane_{l}, request_{r} {}

  address search();

private:
  template <class Use>
  std::invoke_result_t<Use, lane&> with_lane(Use use) {
    const std::lock_guard lock{lane_};
    return use(lane_);
  }

  // miss.cpp
  void choose_lenders();
  address from_own_blocks();
  address from_finished_blocks();
  bool could_lend(lane& lender) const;
  std::optional<stretch> borrow(lane& lender);
  bool is_backlogged();
  [[nodiscard]] std::size_t pending_limit() const;
  address from_backlog();
  bool wait_for_oldest(lane& l);
  address by_growing();
  address grow(std::size_t wanted);
  static std::vector<range> fringes_of(lane& l);
  address behind_a_wait(const lane_list& lanes, std::size_t at_least = 0);
  address by_making_room();
  address pass_through();
  address allocate_from(stretch memory, ticket stamp, budget::transit& passage);

  // exchange.cpp
  address from_one_slab();
  bool workload_has_drained();
  address from_a_smaller_slab();
  address instead_of(range memory, const lane_list& lanes);
  bool is_too_large(range memory);
  std::size_t give_back_if_idle(const lane_list& lanes);
  std::size_t give_back_unused_slabs(const lane_list& lanes, std::size_t tolerated);
  std::size_t unused_slabs(lane& l, obligations& owed) const;
  [[nodiscard]] std::size_t smallest_piece() const;
  address grow_after(std::size_t given_back);

  pool& pool_;
  lane& lane_;
  const request request_;
  slab_policy policy_{false};  // these two as the search began
  std::size_t held_ = 0;
  lane_list lanes_;
  lane_list lenders_;  // includes this lane
  lane_list own_and_common_;
};

}  // namespace cistern::core
