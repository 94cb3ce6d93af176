#include "pool/live_blocks.hpp"

#include <bit>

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
  result.others.add(events, only_epoch);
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
bool live_blocks::visit_in_heap(address where, bool interior, Visit visit) {
  const auto look_in = [&](queue_heap* h) {
    if (h == nullptr) return false;
    const std::lock_guard lock{*h};
    block* const b = interior ? h->live_around(where) : h->live_at(where);
    if (b != nullptr) visit(*h, *b);
    return b != nullptr;
  };
  if (look_in(held_.heaps.guess_holder(where))) return true;
  const std::lock_guard lock{held_.heaps};
  return look_in(held_.heaps.holder_of(where));
}

// The same for any block, and returns its range. A joined block's first part speaks for it.
template <class Visit>
std::optional<range> live_blocks::visit_block(address where, Visit visit) {
  std::optional<range> whole;
  visit_in_heap(where, true, [&](queue_heap& home, block& b) {
    whole = {b.start, b.requested()};
    visit(home, b);
  });
  if (whole) return whole;
  const auto joined = held_.units->find_joined(where);
  if (!joined || !visit_in_heap(joined->parts.front(), false, visit)) return std::nullopt;
  return joined->memory;
}

std::optional<range> live_blocks::find(address where) {
  bool is_freed = false;
  const auto found =
      visit_block(where, [&](queue_heap& home, block& b) { is_freed = home.is_freed(b); });
  return is_freed ? std::nullopt : found;
}

std::optional<live_blocks::description> live_blocks::describe(address where) {
  description result{};
  const auto found = visit_block(where, [&](queue_heap& home, block& b) {
    result = {{}, b.alignment(), b.tag, home.queue(), {}};
    if (b.has_record) result.record = home.record_of(b);
    result.record.ready = home.previous_life(b);
  });
  if (!found || result.record.is_freed) return std::nullopt;
  result.memory = *found;
  return result;
}

bool live_blocks::edit(address where, const std::function<void(block_record&)>& change) {
  return visit_block(where, [&](queue_heap& home, block& b) { change(home.record_of(b)); })
      .has_value();
}

std::optional<range> live_blocks::declare(const timeline_ptr& queue, address where) {
  dependencies earlier;

  std::size_t users = 0;
  const auto found = visit_block(where, [&](queue_heap& home, block& b) {
    if (queue == home.queue()) return;
    earlier = home.previous_life(b);
    block_record& record = home.record_of(b);

    if (record.add_user(queue)) users = record.users.size();
  });
  held_.queues.order_after(*queue, earlier);
  if (users >= 16 && std::has_single_bit(users)) forget_abandoned_users(found->start);
  return found;
}

// A long-lived block must not keep alive every short-lived queue that ever used it.
void live_blocks::forget_abandoned_users(address start) {
  const auto block = describe(start);
  if (!block) return;
  for (const auto& user : block->record.users) {
    if (!user->abandoned() || !user->poll(user->now())) continue;
    edit(start, [&](block_record& record) {
      std::erase(record.users, user);
      record.last_use = record.last_use.without(user.get());
    });
  }
}

live_blocks::timeline_ptr live_blocks::recording_user(address where) {
  timeline_ptr found;
  visit_block(where, [&](queue_heap& home, block& b) {
    if (home.queue() && home.queue()->is_recording()) found = home.queue();
    if (!b.has_record) return;
    for (const auto& user : home.record_of(b).users) {
      if (user->is_recording()) found = user;
    }
  });
  return found;
}

bool live_blocks::deallocate(const timeline_ptr& queue, address start, const timeline_ptr& events) {
  block_record spent;  // destroyed after the lock is released
  const auto free = [&](queue_heap& home, block& b) {
    if (queue && !events && !b.has_record) return home.deallocate_on(b, queue);
    const free_order order = order_of_free(home, b, queue, events);
    spent = home.deallocate(b, order.own, order.others);
  };
  if (visit_in_heap(start, false, free)) return true;
  const auto work = work_at_free(queue, start, events);
  return work && free_joined(start, *work);
}

bool live_blocks::deallocate_quickly(const timeline_ptr& queue, address start) {
  queue_heap* const home = held_.heaps.guess_holder(start);
  if (home == nullptr) return false;
  const std::lock_guard lock{*home};
  block* const b = home->live_at(start);
  if (b == nullptr || b->has_record || (home->queue() && home->queue()->is_recording()))
    return false;
  home->deallocate_on(*b, queue);
  return true;
}

bool live_blocks::deallocate_idle(address start) {
  block_record spent;
  const auto free = [&](queue_heap& home, block& b) { spent = home.deallocate(b, 0, {}); };
  return visit_in_heap(start, false, free) || free_joined(start, {});
}

// The join ends before its parts are freed, for another thread may join them again at once.
bool live_blocks::free_joined(address start, const dependencies& work) {
  const std::vector<address> parts = held_.units->end_join(start, work);
  for (const address part : parts) {
    block_record spent;
    visit_in_heap(part, false, [&](queue_heap& home, block& b) {
      spent = home.deallocate(b, work.empty() ? 0 : home.now(), work.without(home.queue().get()));
    });
  }
  return !parts.empty();
}

std::optional<dependencies> live_blocks::work_at_free(const timeline_ptr& queue, address where,
                                                      const timeline_ptr& events) {
  dependencies work;
  const auto found = visit_block(where, [&](queue_heap& home, block& b) {
    const free_order order = order_of_free(home, b, queue, events);
    work.add(order.others);
    work.add(home.queue(), order.own);
  });
  return found ? std::optional{std::move(work)} : std::nullopt;
}

bool live_blocks::resize(const timeline_ptr& queue, address start, std::size_t bytes,
                         bool must_be_idle) {
  if (!held_.shares_slabs() || bytes > held_.source->largest_block()) return false;
  if (!declare(queue, start)) return false;
  queue_heap* resized = nullptr;
  visit_in_heap(start, false, [&](queue_heap& home, block& b) {
    const block& next = *b.after;
    if (b.has_record && home.record_of(b).holds != 0) return;
    if (must_be_idle && bytes > b.size && next.is_free() && !home.has_passed(next.epoch)) return;
    if (home.resize(b, bytes, home.work_of_users(b))) resized = &home;
  });
  if (resized != nullptr) held_.note_live_bytes(*resized);
  return resized != nullptr;
}

void live_blocks::mark_discardable(address where) {
  const auto joined = held_.units->find_joined(where);
  for (const address part : joined ? joined->parts : std::vector{where})
    edit(part, [](block_record& record) { record.is_discardable = true; });
}

void live_blocks::for_each(const std::function<void(const queue_heap&, const block&)>& visit) {
  for (queue_heap* h : held_.all_heaps()) {
    const std::lock_guard lock{*h};
    h->blocks().for_each([&](const block& b) {
      if (b.is_live()) visit(*h, b);
    });
  }
}

}  // namespace cistern::core
