// What can be done to a live block, from any queue.

#include <bit>

#include "pool/pool.hpp"
#include "pool/virtual/alias_table.hpp"

namespace cistern::core {
namespace {

struct free_order {
  epoch own = 0;  // on the queue of the block's heap
  dependencies others;
};

free_order order_of_free(const queue_heap& home, const block& b,
                         const std::shared_ptr<timeline>& queue,
                         const std::shared_ptr<timeline>& events) {
  free_order result{home.now(), home.work_of_users(b)};
  result.others.add(events, 1);
  // A marker on an out-of-order queue is a barrier, which given events make unnecessary.
  const bool replaced = !queue || (events && !queue->in_order());
  if (queue != home.queue()) {
    if (!replaced) result.others.add(queue, queue->now());
  } else if (replaced) {
    result.own = b.epoch;
  }
  return result;
}

}  // namespace

// Calls visit(heap, block) under the heap's lock.
template <class Visit>
bool pool::visit_block(address where, bool interior, Visit visit) {
  const auto look_in = [&](queue_heap* h) {
    if (h == nullptr) return false;
    const std::lock_guard lock{*h};
    block* const b = interior ? h->live_around(where) : h->live_at(where);
    if (b != nullptr) visit(*h, *b);
    return b != nullptr;
  };
  if (look_in(heaps_.guess_holder(where))) return true;
  const std::lock_guard lock{heaps_};
  return look_in(heaps_.holder_of(where));
}

// The same for a block, or for each part of a joined one. Returns the whole.
template <class Visit>
std::optional<range> pool::visit_parts(address where, bool interior, Visit visit) {
  std::optional<range> whole;
  visit_block(where, interior, [&](queue_heap& home, block& b) {
    whole = {b.start, b.requested()};
    visit(home, b);
  });
  if (whole || backing_->aliases() == nullptr) return whole;

  const auto joined = backing_->aliases()->find(where);
  if (!joined || (!interior && joined->memory.start != where)) return std::nullopt;
  for (const address part : joined->parts) visit_block(part, false, visit);
  return joined->memory;
}

// A joined block ends before its parts are freed, for another thread may join them again at once.
template <class Free>
bool pool::free_parts(const std::shared_ptr<timeline>& queue, address start,
                      const std::shared_ptr<timeline>& events, Free free) {
  const auto free_one = [&](address part) {
    queue_heap::declaration spent;  // destroyed after the lock is released
    return visit_block(part, false, [&](queue_heap& home, block& b) { spent = free(home, b); });
  };
  if (free_one(start)) return true;

  alias_table* const aliases = backing_->aliases();
  const auto joined = aliases != nullptr ? aliases->find(start) : std::nullopt;
  auto work = joined ? work_at_free(queue, start, events) : std::nullopt;
  if (!work || !aliases->end_block(start, std::move(*work))) return false;
  for (const address part : joined->parts) free_one(part);
  return true;
}

bool pool::deallocate_if_known(const std::shared_ptr<timeline>& queue, address start) {
  queue_heap* const home = heaps_.guess_holder(start);
  if (home == nullptr) return false;
  const std::lock_guard lock{*home};
  block* const b = home->live_at(start);
  if (b == nullptr || b->has_users) return false;
  if (home->queue() == queue) return home->deallocate(start);
  home->deallocate_on(*b, queue);
  return true;
}

bool pool::deallocate(const std::shared_ptr<timeline>& queue, address start,
                      const std::shared_ptr<timeline>& events) {
  if (queue && !events && deallocate_if_known(queue, start)) return true;
  return free_parts(queue, start, events, [&](queue_heap& home, block& b) {
    const free_order order = order_of_free(home, b, queue, events);
    return home.deallocate(b, order.own, order.others);
  });
}

bool pool::deallocate_idle(address start) {
  return free_parts({}, start, {},
                    [](queue_heap& home, block& b) { return home.deallocate(b, 0, {}); });
}

std::optional<dependencies> pool::work_at_free(const std::shared_ptr<timeline>& queue,
                                               address start,
                                               const std::shared_ptr<timeline>& events) {
  dependencies work;
  const auto found = visit_parts(start, false, [&](queue_heap& home, block& b) {
    const free_order order = order_of_free(home, b, queue, events);
    work.add(order.others);
    work.add(home.queue(), order.own);
  });
  return found ? std::optional{std::move(work)} : std::nullopt;
}

bool pool::resize(const std::shared_ptr<timeline>& queue, address start, std::size_t bytes,
                  bool must_be_idle) {
  if (heaps_.rules.small_below == 0 || bytes > source_->largest_block()) return false;
  if (retained.contains(start) || !declare(queue, start)) return false;
  queue_heap* resized = nullptr;
  visit_block(start, false, [&](queue_heap& home, block& b) {
    const block& next = *b.after;
    if (must_be_idle && bytes > b.size && next.is_free() && !home.has_passed(next.epoch)) return;
    if (home.resize(b, bytes, home.work_of_users(b))) resized = &home;
  });
  if (resized != nullptr) note_live_bytes(*resized);
  return resized != nullptr;
}

std::optional<range> pool::find(address where) {
  return visit_parts(where, true, [](queue_heap&, block&) {});
}

range pool::find(queue_heap& h, address where) {
  const std::lock_guard lock{h};
  const block* b = h.live_around(where);
  return b != nullptr ? range{b->start, b->requested()} : range{};
}

std::optional<range> pool::declare(const std::shared_ptr<timeline>& queue, address where) {
  dependencies earlier;
  std::size_t users = 0;
  const auto found = visit_parts(where, true, [&](queue_heap& home, block& b) {
    if (queue == home.queue()) return;
    earlier.add(home.previous_life(b));
    users = home.declare(b, queue);
  });
  order_after(*queue, earlier);
  if (found && users >= 16 && std::has_single_bit(users)) forget_abandoned_users(found->start);
  return found;
}

// A long-lived block must not keep alive every short-lived queue that ever used it.
void pool::forget_abandoned_users(address start) {
  std::vector<std::shared_ptr<timeline>> users;
  visit_parts(start, false, [&](queue_heap& home, block& b) {
    if (users.empty()) users = home.further_users(b);
  });
  for (const auto& user : users) {
    if (!user->abandoned() || !user->poll(user->now())) continue;
    visit_parts(start, false, [&](queue_heap& home, block& b) { home.forget_user(b, *user); });
  }
}

std::size_t pool::count_users(address where) {
  std::size_t users = 0;
  visit_parts(where, true,
              [&](queue_heap& home, block& b) { users = home.further_users(b).size(); });
  return users;
}

void pool::retain(address where) {
  visit_parts(where, true, [](queue_heap& home, block& b) { home.declaration_of(b); });
  retained.retain(where);
}

void pool::mark_discardable(address where) {
  visit_parts(where, true,
              [](queue_heap& home, block& b) { home.declaration_of(b).discardable = true; });
}

bool pool::is_whole_slab(address start) {
  const range memory{start, round_up(find(start).value_or(range{}).size, granule)};
  return backing_->aliases() == nullptr && backing_->units_within(memory) == std::vector{memory};
}

bool pool::release_block(address start) {
  if (!is_whole_slab(start)) return false;
  range slab;
  budget::transit passage{*limits_.device};
  queue_heap::declaration spent;
  {
    const std::lock_guard lock{heaps_};
    queue_heap& home = *heaps_.holder_of(start);
    const std::lock_guard heap_lock{home};
    block* const b = home.live_at(start);
    if (b == nullptr) return false;
    slab = *b;
    spent = home.deallocate(*b, 0, {});
    home.surrender(*home.containing(start), slab);
    heaps_.assign(slab, nullptr);
  }
  passage.note_movement();
  backing_->release(slab);
  return true;
}

}  // namespace cistern::core
