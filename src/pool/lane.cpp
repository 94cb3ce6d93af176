#include "pool/lane.hpp"

#include <stdexcept>
#include <tuple>

namespace cistern::core {

// A block that was freed aligned fits again exactly, so try the tightest fit before a roomy one.
address lane::allocate_aligned(request r) {
  prepare();
  for (const std::size_t size : {r.size(), r.span()}) {
    block* const hole = heap_.find(size);
    if (hole == nullptr) break;
    if (const address start = allocate_in(*hole, r)) return start;
  }
  return 0;
}

address lane::allocate_in(block& hole, request r) {
  const range part = r.place_in(hole);
  return part.end() <= hole.end() ? hand_out(heap_.carve(hole, part), r.bytes) : 0;
}

block* lane::live_around(address where) {
  block* b = live_at(where);
  if (b == nullptr) b = heap_.containing(where);
  const bool inside =
      b != nullptr && b->state == block::status::live && where - b->start < b->requested();
  return inside ? b : nullptr;
}

std::size_t lane::declare(block& b, const std::shared_ptr<timeline>& user) {
  if (user == queue_) return 0;
  auto& users = declarations_[&b].users;
  b.declared = true;
  if (std::ranges::find(users, user) != users.end()) return 0;
  users.push_back(user);
  return users.size();
}

std::vector<std::shared_ptr<timeline>> lane::further_users(const block& b) const {
  return b.declared ? declarations_.at(&b).users : std::vector<std::shared_ptr<timeline>>{};
}

void lane::forget_user(block& b, const timeline& user) {
  if (!b.declared) return;
  std::erase_if(declarations_.at(&b).users, [&](const auto& u) { return u.get() == &user; });
}

obligations lane::previous_life(const block& b) const {
  obligations owed;
  owed.add(queue_, b.stamp);
  if (b.declared) owed.add(declarations_.at(&b).inherited);
  return owed;
}

obligations lane::owed_to_others(const block& b) const {
  obligations owed;
  for (const auto& user : further_users(b)) owed.add(user, user->now());
  return owed;
}

lane::declaration lane::deallocate(block& b, ticket stamp, obligations others) {
  declaration spent;
  if (b.declared) spent = std::move(declarations_.extract(&b).mapped());
  take_back(live_blocks_.locate(b.start));
  b.stamp = stamp;
  release_or_park(b, std::move(others));
  return spent;
}

bool lane::resize(block& b, std::size_t bytes, const obligations& others) {
  prepare();
  const std::size_t size = round_up(bytes, granule);
  const std::size_t before = b.requested();
  if (size > b.size) {
    // Further users were ordered after the block's previous life, but not after the neighbour's.
    if (b.declared || others.size() != 0 || !heap_.extend(b, size - b.size)) return false;
  } else if (size < b.size) {
    block& tail = heap_.split_back(b, b.size - size);
    tail.stamp = queue_ ? queue_->now() : 0;
    release_or_park(tail, others);
  }
  b.padding = static_cast<std::uint16_t>(size - bytes);
  live_.set(live_.get() - before + bytes);
  return true;
}

// In a crowd, a block's neighbours are seldom in the cache. So a small block is parked until the
// next free, while they are fetched.
void lane::release_later(block& b) {
  if (!ordered_) return park(b);
  if (block* const previous = first_parked_; previous != nullptr && !previous->declared) {
    std::ignore = unpark(*previous);
    heap_.release(*previous);
  }
  if (first_parked_ != nullptr || b.size > 64 * KiB || live_blocks_.size() == crowd_) {
    heap_.release(b);
    return;
  }
  __builtin_prefetch(b.before, 1);
  __builtin_prefetch(b.after, 1);
  park(b);
}

void lane::park(block& b) {
  b.state = block::status::taken;
  b.declared = false;
  b.next = nullptr;
  b.link = std::exchange(end_of_parked_, &b.next);
  *b.link = &b;
  parked_bytes_ += b.size;
}

void lane::park(block& b, obligations others) {
  const bool owes_others = others.size() != 0;
  if (owes_others) debts_.emplace(&b, std::move(others));
  park(b);
  b.declared = owes_others;
}

obligations lane::unpark(block& b) {
  *b.link = b.next;
  (b.next != nullptr ? b.next->link : end_of_parked_) = b.link;
  parked_bytes_ -= b.size;
  return b.declared ? std::move(debts_.extract(&b).mapped()) : obligations{};
}

const obligations& lane::owed_elsewhere(const block& parked) const {
  static const obligations* const nothing = new obligations;  // must outlive static pools
  return parked.declared ? debts_.at(&parked) : *nothing;
}

void lane::release_or_park(block& b, obligations others) {
  if (others.size() == 0 && (ordered_ || is_idle(b))) {
    heap_.release(b);
  } else {
    park(b, std::move(others));
  }
}

std::vector<obligations> lane::reap() {
  std::vector<obligations> spent;
  spent.reserve(debts_.size());
  for (block* next = first_parked_; next != nullptr;) {
    block& b = *std::exchange(next, next->next);
    if (!owed_elsewhere(b).met() || !(ordered_ || is_idle(b))) continue;
    if (obligations others = unpark(b); others.size() != 0) spent.push_back(std::move(others));
    heap_.release(b);
  }
  return spent;
}

address lane::receive_and_allocate(stretch memory, ticket stamp, request r) {
  heap_.prepare();
  block& b = heap_.add(memory, memory.origin);
  b.stamp = stamp;
  block& hole = heap_.release(b);
  prepare();
  return allocate_in(hole, r);
}

void lane::receive_parked(stretch memory, obligations owed) {
  heap_.prepare();
  release_or_park(heap_.add(memory, memory.origin), std::move(owed));
}

obligations lane::surrender(range part, obligations& owed) {
  block& b = *heap_.containing(part.start);
  heap_.prepare();
  owed.add(queue_, b.stamp);
  if (b.is_free()) {
    heap_.remove(heap_.carve(b, part));
    return {};
  }

  obligations others = unpark(b);
  owed.add(others);
  if (part.end() < b.end()) park(heap_.split_back(b, b.end() - part.end()), others);
  if (part.start == b.start) {
    heap_.remove(b);
  } else {
    block& taken = heap_.split_back(b, part.size);
    park(b, others);
    heap_.remove(taken);
  }
  return others;
}

std::vector<obligations> lane::inherit(lane& from) {
  std::vector<block*> moved;
  from.heap_.for_each([&](block& old, address origin) {
    moved.push_back(&old);
    if (old.state != block::status::live) {
      obligations owed;
      owed.add(from.queue_, old.stamp);
      if (!old.is_free()) owed.add(from.owed_elsewhere(old));
      receive_parked({old, origin}, std::move(owed));
      return;
    }
    prepare();
    block& b = heap_.add(old, origin);
    hand_out(b, old.requested());
    --allocations_;
    declaration note{from.further_users(old), from.previous_life(old)};
    note.users.push_back(from.queue_);
    declarations_.emplace(&b, std::move(note));
    b.declared = true;
  });
  allocations_ += std::exchange(from.allocations_, 0);

  std::vector<obligations> spent;
  for (block* old : moved) {
    from.heap_.prepare();
    if (old->state == block::status::live) from.take_back(from.live_blocks_.locate(old->start));
    if (old->state == block::status::taken) spent.push_back(from.unpark(*old));
    from.heap_.remove(old->is_free() ? from.heap_.carve(*old, *old) : *old);
  }
  return spent;
}

void lane::validate() const {
  heap_.validate();
  std::size_t live = 0;
  std::size_t live_count = 0;
  std::size_t taken = 0;
  bool idle = true;
  heap_.for_each([&](const block& b, address) {
    const bool is_live = b.state == block::status::live;
    live += is_live ? b.requested() : 0;
    live_count += is_live ? 1U : 0U;
    taken += b.state == block::status::taken ? b.size : 0;
    idle = idle && (!b.is_free() || is_idle(b));
  });
  if (live != live_.get() || live_count != live_blocks_.size() || taken != parked_bytes_) {
    throw std::logic_error{"a lane's counters disagree with its heap"};
  }
  if (!ordered_ && !idle) throw std::logic_error{"an unordered lane holds a busy free block"};
}

}  // namespace cistern::core
