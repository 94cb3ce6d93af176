// The remedies for a miss that involve the driver, and those for when it has no more to give.

#include <algorithm>

#include "pool/miss.hpp"
#include "pool/virtual/alias_table.hpp"

namespace cistern::core {

// Carries out the backing's plans until the request is served, or growth is refused.
address pool::miss::by_growing() {
  if (pool_.backing_->reserved() > pool_.settings_.release_threshold) pool_.release_surplus();
  pool_.update_rules();

  for (bool may_join = true;;) {
    budget::transit passage{*pool_.limits_.device};
    shortfall need{request_,
                   class_,
                   {},
                   heaps_.peak_live(),
                   saturating_sub(pool_.backing_->driver_calls(), pool_.driver_calls_at_peak_)};
    growth_plan how;
    std::vector<claim> taken;
    std::optional<claim> whole;
    {
      // Slivers are many, and seldom make a difference.
      const std::size_t sliver = std::min(request_.size(), heaps_.rules.small_below) / 4;
      free_space unused{heaps_,
                        std::array{&heaps_.common, &own_},
                        {.only = class_, .at_least = std::max(sliver, granule)}};
      if (const auto run = best_run(unused.runs(), heaps_.rules.tolerance.get())) {
        whole = unused.take(request_.place_in(*run));
      } else {
        if (may_join) need.unused = unused.runs();
        how = pool_.backing_->plan(need);
        need.unused = {};
        if (pool_.floor_ != 0) how.release.clear();
        for (const range part : how.join.empty() ? how.release : how.join)
          taken.push_back(unused.take(part));
      }
    }
    if (whole || !taken.empty()) passage.note_movement();
    if (whole) return serve(*whole, request_);

    if (!how.join.empty()) {
      if (const address a = by_joining(taken)) return a;
      may_join = false;
      continue;
    }
    make_way(std::move(taken), how);
    const auto memory = pool_.backing_->grow(need, how);
    if (!memory) return 0;
    passage.note_movement();
    if (const address a = receive_new(*memory)) return a;
  }
}

// Releases the units that a plan exchanges. It waits for busy ones only if they would otherwise
// pile up; if not they stay, and the pool grows by no more than it must.
void pool::miss::make_way(std::vector<claim> units, growth_plan& how) {
  dependencies work;
  std::size_t bytes = 0;
  for (const claim& c : units) {
    work.add(c.work);
    bytes += c.memory.size;
  }
  try {
    pool_.poll(work);
  } catch (...) {
    for (const claim& c : units) pool_.put_in_common(c);
    throw;
  }
  if (work.met() || bytes > pool_.settings_.pending_limit) {
    pool_.release(std::move(units));
    return;
  }
  const std::lock_guard lock{heaps_};
  const std::lock_guard own_lock{own_};
  for (const claim& c : units) {
    heaps_.assign(c.memory, &own_);
    own_.receive(c.memory, own_.now());  // only this heap's memory can have been busy
  }
  heaps_.relist(own_, class_);
  how.wanted = saturating_sub(how.wanted, bytes);
}

// The only queue gets all of it. Among several, it goes where each can borrow from it.
address pool::miss::receive_new(segment memory) {
  const std::lock_guard lock{heaps_};
  queue_heap& to = heaps_.open_count() == 1 ? own_ : heaps_.common;
  const bool fits = request_.fits(memory);
  const range part = fits && &to != &own_ ? request_.place_in(memory) : range{memory.end(), 0};
  {
    const std::lock_guard heap_lock{to};
    heaps_.assign(memory, &to);
    block& hole = to.receive(memory, 0);
    if (&to == &own_) {
      const address start = request_.fits(hole) ? own_.allocate_in(hole, request_) : 0;
      heaps_.relist(own_, class_);
      return start;
    }
    if (!fits) return 0;
    to.surrender(hole, part);
  }
  const std::lock_guard own_lock{own_};
  heaps_.assign(part, &own_);
  return own_.allocate_exactly({part, memory.origin, memory.serves}, 0, request_);
}

address pool::miss::by_joining(const std::vector<claim>& pieces) {
  std::vector<range> parts;
  std::vector<range> units;
  std::size_t left = request_.bytes;
  for (const claim& piece : pieces) {
    const std::size_t bytes = std::min(left, piece.memory.size);
    serve(piece, {.bytes = bytes, .tag = request_.tag});  // they are this queue's, or idle
    left -= bytes;
    parts.push_back(piece.memory);
    pool_.backing_->add_units_under(piece.memory, units);
  }
  const auto undo = [&] {
    for (const range part : parts) pool_.deallocate(own_.queue(), part.start);
  };
  try {
    const address start = pool_.backing_->aliases()->join(units, parts, request_.bytes);
    if (start == 0) undo();
    return start;
  } catch (...) {
    undo();
    throw;
  }
}

// In order of what each costs: a wait on the device, a wait on the host, and driver calls.
address pool::miss::under_pressure() {
  if (request_.bytes > saturating_sub(pool_.limit(), pool_.stats().live_bytes)) return 0;
  const std::size_t tolerance =
      std::max(heaps_.rules.tolerance.get(), pool_.settings_.pending_limit);

  for (queue_heap* h : pool_.all_heaps()) pool_.reclaim(*h);
  if (const address a = from_any_heap(class_, tolerance)) return a;

  for (queue_heap* h : pool_.all_heaps())
    own_.ordered() ? take_over_pending(*h) : pool_.wait_for_pending(*h);
  if (const address a = from_any_heap(class_, tolerance)) return a;
  if (const address a = by_releasing()) return a;
  if (const address a = from_any_heap(std::nullopt, unlimited)) return a;
  return by_trimming_others();
}

// Makes this heap's queue wait on the device for a heap's pending blocks, which are then free here.
void pool::miss::take_over_pending(queue_heap& h) {
  budget::transit passage{*pool_.limits_.device};
  queue_heap::surrendered taken;
  {
    const std::lock_guard lock{heaps_};
    const std::lock_guard heap_lock{h};
    taken = h.surrender_pending();
  }
  if (taken.memory.empty()) return;
  passage.note_movement();
  try {
    pool_.order_after(*own_.queue(), taken.work);
  } catch (...) {
    for (const segment& memory : taken.memory) pool_.put_in_common({memory, taken.work});
    throw;
  }
  const std::lock_guard lock{heaps_};
  const std::lock_guard own_lock{own_};
  for (const segment& memory : taken.memory) {
    heaps_.assign(memory, &own_);
    own_.receive(memory, own_.now());
  }
  for (const size_class c : {size_class::small, size_class::large}) heaps_.relist(own_, c);
}

// Takes the request from wherever it fits best, whoever holds the parts.
address pool::miss::from_any_heap(std::optional<size_class> only, std::size_t tolerance) {
  budget::transit passage{*pool_.limits_.device};
  std::optional<claim> c;
  {
    free_space unused{heaps_, pool_.all_heaps(), {.only = only}};
    if (const auto run = best_run(unused.runs(), tolerance))
      c = unused.take(request_.place_in(*run));
  }
  if (!c) return 0;
  passage.note_movement();
  return serve(*c, request_);
}

// Nothing unused is large enough: turn it back into room, idle memory first.
address pool::miss::by_releasing() {
  for (const bool idle_only : {true, false}) {
    for (queue_heap* h : pool_.all_heaps())
      idle_only ? pool_.poll(unfinished_work(*h)) : pool_.wait_for_pending(*h);
    // Growth that did not suffice is released again, so each round must end with less than the
    // last.
    for (std::size_t held = unlimited; pool_.reserved() < held;) {
      held = pool_.reserved();
      if (const address a = by_growing()) return a;
      pool_.release_unused(idle_only, request_.span() + saturating_sub(pool_.reserved(), held));
    }
  }
  return 0;
}

address pool::miss::by_trimming_others() {
  for (const auto& holder : pool_.limits_.device->holders.alive()) {
    if (holder.get() == &pool_ || holder->trim(0) == 0) continue;
    if (const address a = by_growing()) return a;
  }
  return 0;
}

// The smallest run that holds the request, unless that would pin an unused slab far larger.
std::optional<segment> pool::miss::best_run(std::span<const segment> runs,
                                            std::size_t tolerance) const {
  std::optional<segment> best;
  for (const segment& run : runs) {
    if (!request_.fits(run) || (best && best->size <= run.size)) continue;
    const bool too_large = run.serves == size_class::large &&
                           saturating_sub(run.size, request_.span()) > tolerance &&
                           !pool_.backing_->units_within(run).empty();
    if (!too_large) best = run;
  }
  return best;
}

// Makes claimed memory a live block. An ordered heap's queue waits for its old work on the device;
// any other heap's caller waits on the host.
address pool::miss::serve(const claim& c, request r) {
  try {
    own_.ordered() ? pool_.order_after(*own_.queue(), c.work) : pool_.wait(c.work);
  } catch (...) {
    pool_.put_in_common(c);
    throw;
  }
  const std::lock_guard lock{heaps_};
  const std::lock_guard own_lock{own_};
  heaps_.assign(c.memory, &own_);
  return own_.allocate_exactly(c.memory, c.work.met() ? 0 : own_.now(), r);
}

}  // namespace cistern::core
