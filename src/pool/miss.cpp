// Finding memory when a lane has none at hand.
#include <cistern/error.hpp>

#include <algorithm>
#include <bit>
#include <thread>

#include "base/text.hpp"
#include "pool/pool.hpp"

namespace cistern::core {

// One request's search. Each step returns the block's address, or 0 to go on to the next.
class pool::miss {
public:
  miss(pool& p, lane& l, request r) : pool_{p}, lane_{l}, request_{r} {}

  address search() {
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

private:
  template <class Use>
  std::invoke_result_t<Use, lane&> with_lane(Use use) {
    const std::lock_guard lock{lane_};
    return use(lane_);
  }

  // Queues that keep taking memory back from each other each need their own. After a few such
  // rounds a lane stops lending while the pool has room, except for large blocks on one thread.
  void choose_lenders() {
    const std::thread::id me = std::this_thread::get_id();
    lane_.notes.thread.set(me);
    with_lane([&](lane& l) {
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

  address from_one_slab() {
    const std::size_t wanted = with_lane([](lane& l) -> std::size_t {
      if (l.live_bytes() != 0 || !l.notes.slabs.wants_one_slab()) return 0;
      const std::size_t size =
          slab_policy::consolidated_slab(l.notes.peak_live.get(), l.blocks().size());
      if (l.blocks().free_blocks().largest() < size) return size;
      l.notes.slabs.note_consolidation();
      return 0;
    });
    if (wanted == 0 || give_back_if_idle(own_and_common_) == 0) return 0;
    const address start = grow(wanted);
    with_lane([](lane& l) { l.notes.slabs.note_consolidation(); });
    return start;
  }

  // The lane's fitting block may be an unused slab that is too large to let this request pin it.
  address from_a_smaller_slab() {
    const range hole = with_lane([&](lane& l) {
      const block* b = l.blocks().find(request_.span());
      const bool objected = b != nullptr && l.live_bytes() != 0 &&
                            l.notes.slabs.objects(*b, request_.size(), l.live_bytes(), held_);
      if (objected) l.notes.slabs.note_objection();
      return objected ? range{*b} : range{};
    });
    return hole.size != 0 ? instead_of(hole, lenders_) : 0;
  }

  // If `memory` lies in such a slab, exchanges that for one that fits.
  address instead_of(range memory, const lane_list& lanes) {
    const auto run =
        survey{lanes, survey::scope::free_and_parked, smallest_piece()}.run_around(memory.start);
    if (!run || !is_too_large(*run)) return 0;
    const std::size_t given_back = give_back_if_idle(lanes);
    return given_back != 0 ? grow_after(given_back) : 0;
  }

  // Crumbs are many and seldom matter, until the pool is close to its limit.
  [[nodiscard]] std::size_t smallest_piece() const {
    return policy_.cramped() ? granule : pool_.slab_unit();
  }

  std::size_t give_back_if_idle(const lane_list& lanes) {
    const std::size_t given_back = give_back_unused_slabs(lanes, unlimited);
    if (given_back == 0) with_lane([](lane& l) { l.notes.slabs.note_busy(); });
    return given_back;
  }

  // Waits for this lane's own unused slabs if more than `tolerated` bytes of them are busy.
  std::size_t give_back_unused_slabs(const lane_list& lanes, std::size_t tolerated) {
    for (const auto& l : lanes) {
      obligations owed;
      const std::size_t busy = unused_slabs(*l, owed);
      if (l.get() == &lane_ && busy > tolerated) {
        pool_.wait(owed);
      } else if (busy != 0 && pool_.backing_->reserved() >= slab_policy::worth_a_call) {
        pool_.poll(owed);
      }
    }
    return pool_.give_back(lanes, {.worthwhile = slab_policy::worth_a_call,
                                   .keep = pool_.floor_,
                                   .on_behalf_of = &lane_,
                                   .smallest_piece = smallest_piece()});
  }

  // Whether `memory` is a slab that this request should not pin, as its own lane would judge.
  bool is_too_large(range memory) {
    if (pool_.backing_->units_within(memory).empty() || pool_.floor_ != 0) return false;
    const bool alone = std::ranges::all_of(lanes_, [](auto& l) { return l->live_bytes() == 0; });
    return !alone && policy_.is_too_large(memory.size, request_.size(), held_);
  }

  address from_own_blocks() {
    const auto allocate = [&](lane& l) { return l.allocate(request_, false); };
    if (const address a = with_lane(allocate)) return a;
    pool_.collect(lane_, unlimited);
    return with_lane(allocate);
  }

  address from_finished_blocks() {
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

  bool could_lend(lane& lender) const {
    const std::lock_guard lock{lender};
    return lender.parked_bytes() != 0 || lender.blocks().find(request_.span()) != nullptr;
  }

  // Loans double as the lane grows, so that taking over much memory takes few of them.
  std::optional<stretch> borrow(lane& lender) {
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
  bool is_backlogged() {
    std::size_t pending = 0;
    for (const auto& l : own_and_common_) {
      const std::lock_guard lock{*l};
      pending += l->parked_bytes();
    }
    return pending > pending_limit();
  }

  [[nodiscard]] std::size_t pending_limit() const {
    return std::max(pool_.settings_.pending_limit, 2 * request_.size());
  }

  address from_backlog() {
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
  bool wait_for_oldest(lane& l) {
    obligations owed;
    {
      const std::lock_guard lock{l};
      const block* oldest = l.first_parked();
      if (oldest == nullptr) return false;
      owed.add(l.owed_elsewhere(*oldest));
      owed.add(l.queue(), oldest->stamp);
    }
    pool_.wait(owed);
    pool_.collect(l, unlimited);
    return true;
  }

  address by_growing() {
    if (pool_.backing_->reserved() > pool_.settings_.release_threshold) pool_.shed();
    if (pool_.settings_.virtual_backing) return grow(0);

    // Slabs that nothing fits into would pile up under steadily growing sizes.
    return grow_after(give_back_unused_slabs(lenders_, pending_limit()));
  }

  // The bytes in a lane's wholly free slabs that are not known to be idle.
  std::size_t unused_slabs(lane& l, obligations& owed) const {
    std::size_t bytes = 0;
    const std::size_t smallest = smallest_piece();
    const std::lock_guard lock{l};
    l.blocks().free_blocks().for_each(smallest, [&](const block& b) {
      if (!b.is_whole_segment() || l.is_idle(b)) return;
      owed.add(l.queue(), b.stamp);
      bytes += b.size;
    });
    return bytes;
  }

  address grow_after(std::size_t given_back) {
    return grow(with_lane([&](lane& l) {
      if (given_back != 0) l.notes.slabs.note_exchange();
      return l.notes.slabs.next_slab(request_.span(), given_back);
    }));
  }

  address grow(std::size_t wanted) {
    growth plan{request_.bytes,
                request_.span(),
                round_up(std::max(wanted, request_.span()), pool_.slab_unit()),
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

  static std::vector<range> fringes_of(lane& l) {
    std::vector<range> fringes;
    l.blocks().for_each_segment([&](const block& first, const block& last) {
      if (first.is_free()) fringes.push_back(first);
      if (last.is_free() && &last != &first) fringes.push_back(last);
    });
    return fringes;
  }

  // Takes the request from wherever it fits best, whoever holds the parts. An ordered
  // lane's queue then waits for them on the device; any other lane's caller waits on the host.
  address behind_a_wait(const lane_list& lanes, std::size_t at_least = 0) {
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
  address by_making_room() {
    if (request_.bytes > saturating_sub(pool_.limit(), pool_.stats().live_bytes)) return 0;

    for (const auto& l : lanes_) pool_.collect(*l, granule);
    const std::size_t enough = pool_.settings_.virtual_backing ? request_.span() : unlimited;
    for (const auto what : {survey::scope::idle, survey::scope::free_and_parked}) {
      while (pool_.give_back(lanes_, {.what = what, .enough = enough, .on_behalf_of = &lane_}) !=
             0) {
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

  address pass_through() {
    for (const auto& l : own_and_common_) {
      while (is_backlogged() && wait_for_oldest(*l)) {
      }
    }
    pool_.shed();
    const address start = grow(0);
    return start != 0 ? start : by_making_room();
  }

  // One critical section, so that no other thread gets there first.
  address allocate_from(stretch memory, ticket stamp, budget::transit& passage) {
    passage.note_movement();
    return with_lane([&](lane& l) { return l.receive_and_allocate(memory, stamp, request_); });
  }

  pool& pool_;
  lane& lane_;
  const request request_;
  slab_policy policy_{false};  // these two as the search began
  std::size_t held_ = 0;
  lane_list lanes_;
  lane_list lenders_;  // includes this lane
  lane_list own_and_common_;
};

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
  return std::clamp(std::bit_floor(budget_.limit() / 256), granule, 2 * MiB);
}

std::string pool::explain_shortage(std::size_t bytes) {
  const statistics s = stats();
  const std::size_t cached = saturating_sub(s.reserved_bytes, s.live_bytes);
  const bool budgeted = budget_.limit() != unlimited;
  std::string message = concat("out of memory: asked for ", format_size(bytes), " of ",
                               source_->description(), "; ", format_size(s.live_bytes), " live in ",
                               s.live_blocks, " blocks, ", format_size(cached),
                               " cached, largest free block ", format_size(s.largest_free_bytes));
  if (budgeted) message += concat(", budget ", format_size(budget_.limit()));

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
