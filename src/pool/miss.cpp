// Finding memory when a lane has none at hand, in the order of the search.
#include "pool/miss.hpp"

#include <cistern/error.hpp>

#include <algorithm>
#include <bit>
#include <thread>

#include "base/text.hpp"

namespace cistern::core {

address pool::miss::search() {
  if (request_.bytes > pool_.limit()) return 0;
  lanes_ = pool_.all_lanes();
  choose_lenders();
  if (!pool_.settings_.caching) return pass_through();

  if (const address a = from_one_slab()) return a;
  if (const address a = from_a_smaller_slab()) return a;
  if (const address a = from_own_blocks()) return a;
  if (const address a = from_finished_blocks()) return a;
  if (const address a = is_backlogged() ? from_backlog() : 0) return a;
  if (const address a = by_growing()) return a;

  with_lane([](lane& l) { l.notes.slabs.note_pressure(); });
  const auto run = survey{lanes_, survey::scope::free_and_parked}.best_run(request_);
  if (const address a = run ? instead_of(*run, lanes_) : 0) return a;
  if (const address a = behind_a_wait(lanes_)) return a;
  return by_making_room();
}

// Queues that keep taking memory back from each other each need their own. After a few such
// rounds a lane stops lending while the pool has room, except for large blocks on one thread.
void pool::miss::choose_lenders() {
  const std::thread::id me = std::this_thread::get_id();
  lane_.notes.thread.set(me);
  const demand all = pool_.current_demand();
  with_lane([&](lane& l) {
    l.notes.slabs.note_demand(l.notes.peak_live.get(), all);
    l.notes.regrets += std::exchange(l.notes.robbed, false) ? 1U : 0U;
    policy_ = l.notes.slabs;
    held_ = l.blocks().size();
  });

  for (const auto& l : lanes_) {
    const std::lock_guard lock{*l};
    const bool cheap_to_share = l->notes.thread.get() == me && request_.bytes >= 32 * MiB;
    const bool lends = l->notes.regrets < 4 || cheap_to_share || policy_.cramped();
    if (l.get() == &lane_ || lends) lenders_.push_back(l);
    if (l.get() == &lane_ || l == pool_.common_) own_and_common_.push_back(l);
  }
}

address pool::miss::from_own_blocks() {
  const auto allocate = [&](lane& l) { return l.allocate(request_, false); };
  if (const address a = with_lane(allocate)) return a;
  reap(lane_);  // what is known already may save a marker
  if (const address a = with_lane(allocate)) return a;
  pool_.collect(lane_);
  return with_lane(allocate);
}

address pool::miss::from_finished_blocks() {
  for (const auto& lender : lenders_) {
    if (lender.get() == &lane_) continue;
    budget::transit passage{pool_.budget_};
    auto loan = borrow(*lender);
    if (!loan && could_lend(*lender)) {
      pool_.collect(*lender, request_.span());
      loan = borrow(*lender);
    }
    if (loan) return allocate_from(*loan, 0, passage);
  }
  return 0;
}

bool pool::miss::could_lend(lane& lender) const {
  const std::lock_guard lock{lender};
  return lender.parked_bytes() != 0 || lender.blocks().find(request_.span()) != nullptr;
}

// Loans double as the lane grows, so that taking over much memory takes few of them.
std::optional<stretch> pool::miss::borrow(lane& lender) {
  obligations none;  // the loan is idle
  const std::lock_guard lock{lender};
  const block* best = lender.blocks().free_blocks().first_that(
      request_.span(), [&](const block& b) { return lender.is_idle(b); });
  if (best == nullptr || is_too_large(*best)) return std::nullopt;

  const bool whole = best->is_whole_segment() && best->size / 2 <= request_.span() + held_;
  const std::size_t size =
      whole ? best->size
            : std::min(best->size, std::max({request_.span(), held_, pool_.slab_unit()}));
  const stretch loan{{best->start, size}, lender.blocks().origin_of(*best)};
  none = lender.surrender(loan, none);
  lender.notes.robbed = lender.queue() != nullptr;
  return loan;
}

// A host that outruns its device frees memory faster than it becomes reusable. Growing then
// would never stop.
bool pool::miss::is_backlogged() {
  std::size_t pending = 0;
  for (const auto& l : own_and_common_) {
    const std::lock_guard lock{*l};
    pending += l->parked_bytes();
  }
  return pending > pending_limit();
}

std::size_t pool::miss::pending_limit() const {
  return std::max(pool_.settings_.pending_limit, 2 * request_.size());
}

address pool::miss::from_backlog() {
  if (const address a = lane_.ordered() ? behind_a_wait(own_and_common_, pool_.slab_unit()) : 0)
    return a;
  for (const auto& l : own_and_common_) {
    while (wait_for_oldest(*l)) {
      const address a = l.get() == &lane_ ? from_own_blocks() : from_finished_blocks();
      if (a != 0) return a;
    }
  }
  return 0;
}

// The oldest frees first: the device then still has the later work to run.
bool pool::miss::wait_for_oldest(lane& l) {
  obligations owed;
  {
    const std::lock_guard lock{l};
    const block* oldest = l.first_parked();
    if (oldest == nullptr) return false;
    owed.add(l.owed_elsewhere(*oldest));
    owed.add(l.queue(), oldest->stamp);
  }
  pool_.wait(owed);
  pool_.collect(l);
  return true;
}

address pool::miss::by_growing() {
  if (pool_.backing_->reserved() > pool_.settings_.release_threshold) pool_.shed();
  if (pool_.settings_.virtual_backing) return grow(0);

  // Slabs that nothing fits into would pile up under steadily growing sizes.
  return grow_after(give_back_unused_slabs(lenders_, pending_limit()));
}

address pool::miss::grow(std::size_t wanted) {
  const std::size_t needed = request_.span();
  const bool exact = wanted <= needed && policy_.wants_exact_fit(needed);
  growth plan{request_.bytes,
              needed,
              round_up(std::max(wanted, needed), exact ? granule : pool_.slab_unit()),
              {}};
  for (;;) {  // again only if another thread took from a fringe meanwhile
    if (pool_.settings_.virtual_backing) plan.fringes = with_lane(fringes_of);
    budget::transit passage{pool_.budget_};
    const auto memory = pool_.backing_->grow(plan);
    if (!memory) return 0;
    with_lane([](lane& l) { l.notes.slabs.note_growth(); });
    if (const address a = allocate_from(*memory, 0, passage)) return a;
  }
}

std::vector<range> pool::miss::fringes_of(lane& l) {
  std::vector<range> fringes;
  l.blocks().for_each_segment([&](const block& first, const block& last) {
    if (first.is_free()) fringes.push_back(first);
    if (last.is_free() && &last != &first) fringes.push_back(last);
  });
  return fringes;
}

// Takes the request from wherever it fits best, whoever holds the parts. An ordered
// lane's queue then waits for them on the device; any other lane's caller waits on the host.
address pool::miss::behind_a_wait(const lane_list& lanes, std::size_t at_least) {
  budget::transit passage{pool_.budget_};
  std::optional<claim> c;
  {
    survey unused{lanes, survey::scope::free_and_parked};
    if (const auto run = unused.best_run(request_)) {
      range part = request_.place_in(*run);
      part.size = std::clamp(at_least, part.size, run->end() - part.start);
      c = unused.take({part, run->origin}, &lane_);
    }
  }
  if (!c) return 0;
  try {
    if (lane_.ordered()) {
      pool_.order_after(*lane_.queue(), c->owed);
    } else {
      pool_.wait(c->owed);
    }
  } catch (...) {
    pool_.put_aside(*c);
    throw;
  }
  return allocate_from(c->memory, c->owed.met() ? 0 : lane_.queue()->now(), passage);
}

// Nothing unused is large enough: turn it back into room, from what costs least.
address pool::miss::by_making_room() {
  if (request_.bytes > saturating_sub(pool_.limit(), pool_.stats().live_bytes)) return 0;

  for (const auto& l : lanes_) pool_.collect(*l, granule);
  const std::size_t enough = pool_.settings_.virtual_backing ? request_.span() : unlimited;
  for (const auto what : {survey::scope::idle, survey::scope::free_and_parked}) {
    while (pool_.give_back(lanes_, {.what = what, .enough = enough, .on_behalf_of = &lane_}) != 0) {
      with_lane([](lane& l) { l.notes.slabs.note_exchange(); });
      if (const address a = grow(0)) return a;
    }
  }
  for (const auto& holder : pool_.budget_.holders()) {
    if (holder.get() == &pool_ || holder->trim(0) == 0) continue;
    if (const address a = grow(0)) return a;
  }
  return 0;
}

address pool::miss::pass_through() {
  for (const auto& l : own_and_common_) {
    while (is_backlogged() && wait_for_oldest(*l)) {
    }
  }
  pool_.shed();
  const address start = grow(0);
  return start != 0 ? start : by_making_room();
}

// One critical section, so that no other thread gets there first.
address pool::miss::allocate_from(stretch memory, ticket stamp, budget::transit& passage) {
  passage.note_movement();
  return with_lane([&](lane& l) { return l.receive_and_allocate(memory, stamp, request_); });
}

address pool::allocate_on_miss(lane& l, request r) {
  constexpr int patience = 64;
  for (int retries = 0;;) {
    const std::uint64_t movements = budget_.movements();
    if (const address start = miss{*this, l, r}.search()) return start;

    if (retries++ < patience && r.bytes <= limit() && budget_.has_moved_since(movements)) continue;
    if (settings_.on_out_of_memory && settings_.on_out_of_memory(r.bytes)) {
      retries = 0;
    } else {
      throw out_of_memory{explain_shortage(r.bytes)};
    }
  }
}

std::size_t pool::limit() const { return std::min(budget_.limit(), source_->capacity()); }

// Slab sizes are multiples of this: the driver's own page, or less where a budget is small.
std::size_t pool::slab_unit() const {
  if (!settings_.caching) return granule;
  return std::clamp(std::bit_floor(budget_.limit() / 256), granule, slab_policy::driver_page);
}

std::string pool::explain_shortage(std::size_t bytes) {
  const statistics s = stats();
  const std::size_t cached = saturating_sub(s.reserved_bytes, s.live_bytes);
  std::string message = concat("out of memory: asked for ", format_size(bytes), " of ",
                               source_->description(), "; ", format_size(s.live_bytes), " live in ",
                               s.live_blocks, " blocks, ", format_size(cached),
                               " cached, largest free block ", format_size(s.largest_free_bytes));
  if (budget_.own_limit() != unlimited)
    message += concat(", pool's budget ", format_size(budget_.own_limit()));
  if (budget_.outer_limit() != unlimited)
    message += concat(", device's budget ", format_size(budget_.outer_limit()));

  const std::size_t room = std::min(budget_.room(), saturating_sub(limit(), s.reserved_bytes));
  if (!settings_.virtual_backing && source_->mappable() != nullptr && cached != 0 &&
      bytes <= cached + room && bytes > room) {
    return message + ". The cached memory is in pieces; CISTERN_BACKING=virtual can join them";
  }
  if (bytes > source_->largest_slab() && !settings_.virtual_backing) {
    return concat(message, ". The device's limit for one allocation is ",
                  format_size(source_->largest_slab()));
  }
  return message + (bytes > budget_.room() ? ". Free memory or raise the budget"
                                           : ". The driver has no more; free memory first");
}

}  // namespace cistern::core
