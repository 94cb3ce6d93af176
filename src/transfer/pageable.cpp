// Pageable memory without holding up the caller: copies on another thread, and pinning.
#include "runtime/graphs.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/process.hpp"
#include "transfer/endpoint.hpp"
#include "transfer/engine.hpp"
#include "transfer/transfer.hpp"

namespace cistern::transfer {
namespace {

// A background copy as a user of its blocks, so that one freed too soon is not reused under it.
class copy_timeline final : public core::timeline {
public:
  explicit copy_timeline(std::shared_future<void> ended)
      : timeline{false}, end_{std::move(ended)} {}

private:
  struct end_marker final : core::marker {
    explicit end_marker(std::shared_future<void> f) : ended{std::move(f)} {}
    bool reached() override {
      return ended.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
    }
    void wait() override { ended.wait(); }
    std::shared_future<void> ended;
  };

  [[nodiscard]] bool abandoned() const override { return true; }
  std::shared_ptr<core::marker> submit_marker() override {
    return std::make_shared<end_marker>(end_);
  }
  void submit_wait(core::marker& /*point*/) override {}  // it follows a queue that was declared

  std::shared_future<void> end_;
};

struct background_job {
  std::shared_ptr<detail::context_state> home;
  std::vector<piece> pieces;
  core::dependencies earlier{};
  std::promise<void> outcome{};
  std::promise<void> ended{};

  void run() noexcept {
    try {
      detail::call_sycl("copy in the background", [&] { copy_all(); });
      outcome.set_value();
    } catch (...) {
      outcome.set_exception(std::current_exception());
    }
    ended.set_value();
  }

  void copy_all() const {
    earlier.wait();
    const auto own = queue_state::create(home, {});
    pieces.size() == 1 ? copy(*own, pieces.front(), {}, completion::all)
                       : copy_batch(*own, pieces, {});
    own->drain();
  }
};

}  // namespace

std::future<void> copy_in_background(queue_state& q, std::vector<piece> pieces,
                                     const event_list& after) {
  detail::require_not_recording(q.queue, "copy in the background");
  pieces.size() == 1 ? check_copy(q, pieces.front()) : check_batch(q, pieces);
  const auto job = std::make_shared<background_job>(background_job{q.home, std::move(pieces)});

  // The marker goes in now. Any later, it might stand behind work that waits for this copy's
  // caller.
  job->earlier.add(detail::timeline_of(backend::mark(q.for_submitting())), 1);
  if (q.group) job->earlier.add(q.order, q.order->now());
  if (!after.empty()) job->earlier.add(detail::timeline_of(after), 1);

  const auto user = std::make_shared<copy_timeline>(job->ended.get_future().share());
  for (const auto& [from, to] : job->pieces) {
    for (const void* end : {from.start, to.start}) {
      if (const auto owner = detail::pool_state::holding(end))
        owner->blocks().declare(user, core::address_of(end));
    }
  }
  std::future<void> outcome = job->outcome.get_future();
  detail::process::get().background.start([job] { job->run(); });
  return outcome;
}

const void* pin(queue_state& q, region memory) {
  if (memory.bytes == 0 || memory.memory != kind::host || !endpoint{q, memory}.is_pageable(q))
    return nullptr;
  detail::pinned_ranges& pins = detail::process::get().pins;
  if (!pins.add(range_of(memory))) throw invalid_argument{"part of this range is pinned already"};
  try {
    if (backend::pin(q.queue, memory.start, memory.bytes)) pins.note_pinned(range_of(memory).start);
  } catch (...) {
    pins.remove(range_of(memory).start);
    throw;
  }
  return memory.start;
}

void unpin(queue_state& q, const void* start) {
  detail::pinned_ranges& pins = detail::process::get().pins;
  const bool was_pinned = pins.pinned_part_of({core::address_of(start), 1}).size != 0;
  if (!detail::exiting && !backend::is_recording_graph(q.queue)) {
    q.timeline->wait(q.timeline->now());
    if (was_pinned) backend::unpin(q.queue, start);
  }
  pins.remove(core::address_of(start));
}

}  // namespace cistern::transfer
