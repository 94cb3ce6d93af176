#include "runtime/queue_set.hpp"

#include <algorithm>

namespace cistern::detail {
namespace {

class group_timeline final : public core::timeline {
public:
  group_timeline(std::shared_ptr<queue_set> set, std::shared_ptr<core::timeline> own)
      : timeline{false}, set_{std::move(set)}, own_{std::move(own)} {}

private:
  std::shared_ptr<core::marker> submit_marker() override {
    core::dependencies work = set_->work_so_far();
    work.add(own_, own_->now());
    return std::make_shared<core::dependency_marker>(std::move(work));
  }

  // Nothing can hold back queues that have yet to be named.
  void submit_wait(core::marker& point) override { point.wait(); }

  const std::shared_ptr<queue_set> set_;
  const std::shared_ptr<core::timeline> own_;
};

}  // namespace

std::shared_ptr<const queue_set::membership> queue_set::members() const {
  const std::lock_guard lock{mutex_};
  return members_;
}

template <class Edit>
void queue_set::edit(Edit change) {
  std::shared_ptr<const membership> former;  // destroyed after the lock is released
  const std::lock_guard lock{mutex_};
  auto next = std::make_shared<membership>(*members_);
  change(*next);
  former = std::exchange(members_, std::move(next));
}

void queue_set::add(std::shared_ptr<queue_state> member) {
  if (members()->kept.size() >= next_sweep_) forget_dropped();
  edit([&](membership& m) {
    if (std::ranges::find(m.kept, member) == m.kept.end()) m.kept.push_back(std::move(member));
  });
}

void queue_set::add_without_keeping(const sycl::queue& member) {
  edit([&](membership& m) {
    std::erase_if(m.borrowed, [](const backend::weak_queue& weak) { return !weak(); });
    m.borrowed.push_back(backend::weaken(member));
  });
}

void queue_set::remove(const queue_state& member) {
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

bool queue_set::empty() const {
  const auto m = members();
  return m->kept.empty() && m->of_former_members.empty() &&
         std::ranges::none_of(m->borrowed, [](const auto& weak) { return weak().has_value(); });
}

bool queue_set::is_known_idle() const {
  const auto m = members();
  return std::ranges::all_of(m->kept, [](auto& q) { return backend::is_known_idle(q->queue); }) &&
         std::ranges::all_of(m->of_former_members, &core::dependencies::met) &&
         std::ranges::all_of(m->borrowed, [](const backend::weak_queue& weak) {
           const auto q = weak();
           return !q || backend::is_known_idle(*q);
         });
}

std::vector<sycl::queue> queue_set::queues() const {
  const auto m = members();
  std::vector<sycl::queue> all;
  for (const auto& q : m->kept) all.push_back(q->queue);
  for (const backend::weak_queue& weak : m->borrowed) {
    if (auto q = weak()) all.push_back(std::move(*q));
  }
  return all;
}

core::dependencies queue_set::work_so_far() {
  const auto m = members();
  core::dependencies work;
  for (const auto& q : m->kept) work.add(q->order, q->order->now());
  for (const core::dependencies& last : m->of_former_members) work.add(last);
  for (const backend::weak_queue& weak : m->borrowed) {
    auto q = weak();
    if (q && !backend::is_recording_graph(*q)) work.add(timeline_of(backend::mark(*q)), 1);
  }
  return work;
}

std::shared_ptr<core::timeline> timeline_of(std::shared_ptr<queue_set> set,
                                            std::shared_ptr<core::timeline> own) {
  return std::make_shared<group_timeline>(std::move(set), std::move(own));
}

}  // namespace cistern::detail
