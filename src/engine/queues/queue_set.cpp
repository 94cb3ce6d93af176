#include "engine/queues/queue_set.hpp"

#include <algorithm>

namespace cistern::engine {

std::shared_ptr<const queue_set::membership> queue_set::members() const {
  const std::lock_guard lock{lock_};
  return members_;
}

template <class Edit>
void queue_set::edit(Edit change) {
  std::shared_ptr<const membership> former;  // destroyed after the lock is released
  const std::lock_guard lock{lock_};
  auto next = std::make_shared<membership>(*members_);
  change(*next);
  keeps_any_ = !next->kept.empty();
  if (next->kept.size() < members_->kept.size()) ++departures_;
  former = std::exchange(members_, std::move(next));
}

template <class Test>
std::shared_ptr<core::stream> queue_set::find_stream(Test is_wanted) const {
  const auto m = members();
  for (const auto& q : m->kept) {
    if (is_wanted(q->stream)) return q->stream;
  }
  for (const weak_stream& weak : m->borrowed) {
    if (auto s = weak(); s && is_wanted(s)) return s;
  }
  return nullptr;
}

void queue_set::join(const queue_state& group, queue_state& member) {
  core::require_unforked();
  if (member.home->address_space != group.home->address_space)
    throw context_mismatch{"a queue of another context cannot join this group"};
  if (!member.group) group.group->add(member.shared_from_this());
}

// Some callers name their queue at every free, and an edit copies the whole list.
void queue_set::add(std::shared_ptr<queue_state> member) {
  const auto is_in = [&](const membership& m) {
    return std::ranges::find(m.kept, member) != m.kept.end();
  };
  if (is_in(*members())) return;
  if (members()->kept.size() >= next_sweep_) forget_dropped();
  edit([&](membership& m) {
    if (!is_in(m)) m.kept.push_back(std::move(member));
  });
}

void queue_set::add_without_keeping(weak_stream member) {
  edit([&](membership& m) {
    std::erase_if(m.borrowed, [](const weak_stream& weak) { return !weak(); });
    m.borrowed.push_back(std::move(member));
  });
}

void queue_set::remove(const queue_state& member) {
  if (core::forked) return;
  core::dependencies last;
  last.add(member.order, member.order->now());
  edit([&](membership& m) {
    if (std::erase_if(m.kept, [&](const auto& q) { return q.get() == &member; }) != 0)
      m.of_former_members.push_back(last);
  });
  forget_dropped();
}

void queue_set::forget_dropped() {
  const auto before = members();
  std::vector<const queue_state*> done;
  for (const auto& q : before->kept) {
    if (q.use_count() == 1 && q->is_dropped() && q->order->poll(q->order->now()))
      done.push_back(q.get());
  }
  for (const core::dependencies& work : before->of_former_members) work.poll();
  edit([&](membership& m) {
    // One that was adopted again meanwhile has a third owner, besides the two lists.
    std::erase_if(m.kept, [&](const auto& q) {
      return q.use_count() == 2 && std::ranges::find(done, q.get()) != done.end();
    });
    std::erase_if(m.of_former_members, [](const auto& work) { return work.met(); });
    next_sweep_ = 2 * m.kept.size() + 8;
  });
}

std::vector<std::shared_ptr<core::stream>> queue_set::streams() const {
  std::vector<std::shared_ptr<core::stream>> all;
  find_stream([&](const auto& s) { return all.push_back(s), false; });
  return all;
}

bool queue_set::has_borrowed_members() const {
  return find_stream([](const auto&) { return true; }) != nullptr;
}

bool queue_set::empty() const { return !has_members() && members()->of_former_members.empty(); }

bool queue_set::is_known_idle() const {
  return !find_stream([](const auto& s) { return !s->is_idle(); }) && former_work_is_done();
}

bool queue_set::former_work_is_done() const {
  return std::ranges::all_of(members()->of_former_members, &core::dependencies::met);
}

// Every free asks. A stream may be asked this under a lock, which is cheaper than sharing the list.
std::shared_ptr<core::stream> queue_set::recording_member() const {
  {
    const std::lock_guard lock{lock_};
    for (const auto& q : members_->kept) {
      if (q->stream->is_recording()) return q->stream;
    }
    if (members_->borrowed.empty()) return nullptr;
  }
  return find_stream([](const auto& s) { return s->is_recording(); });
}

core::dependencies queue_set::work_so_far() const {
  const auto m = members();
  core::dependencies work;
  for (const auto& q : m->kept) work.add(q->order, q->order->now());
  for (const core::dependencies& last : m->of_former_members) work.add(last);
  // A borrowed stream may be gone by the time that somebody asks, so it gets its marker now.
  for (const weak_stream& weak : m->borrowed) {
    const auto s = weak();
    if (auto point = s ? s->submit_marker() : nullptr)
      work.add(core::timeline_of(point), core::only_epoch);
  }
  return work;
}

}  // namespace cistern::engine
