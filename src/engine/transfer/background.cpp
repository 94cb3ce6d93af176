#include "engine/transfer/background.hpp"

#include <pthread.h>

#include "engine/device_state.hpp"
#include "engine/transfer/copy.hpp"

namespace cistern::engine {
namespace {

using namespace std::chrono_literals;

// A background copy as a user of its blocks, so that one which is freed meanwhile is not reused
// under it.
class copy_timeline final : public core::timeline {
public:
  explicit copy_timeline(std::shared_future<void> ended)
      : timeline{false}, end_{std::make_shared<end_marker>(std::move(ended))} {}

private:
  struct end_marker final : core::marker {
    explicit end_marker(std::shared_future<void> f) : ended{std::move(f)} {}
    bool reached() override { return ended.wait_for(0s) == std::future_status::ready; }
    void wait() override { ended.wait(); }

    std::shared_future<void> ended;
  };

  [[nodiscard]] bool abandoned() const override { return true; }
  core::marker_ptr submit_marker() override { return end_; }
  void submit_wait(core::marker& /*point*/) override {}  // it follows a queue that was declared

  const core::marker_ptr end_;
};

struct background_copy_state {
  std::shared_ptr<context_state> home;
  std::function<void(queue_state&)> work;
  core::dependencies earlier{};
  std::promise<void> outcome{};
  std::promise<void> ended{};

  void run() noexcept {
    std::exception_ptr failure;
    try {
      earlier.wait();
      const profiler_range shown{"background transfer"};
      work(home->service_queue());
    } catch (...) {
      failure = std::current_exception();
    }
    ended.set_value();
    failure ? outcome.set_exception(failure) : outcome.set_value();
  }
};

// A failure counts as ready: the copy meets it again, and reports it.
bool is_ready(const background_copier::job& j) noexcept try {
  j.earlier.poll();
  return j.earlier.met();
} catch (const std::exception&) {
  return true;
}

}  // namespace

std::future<void> run_in_background(queue_state& q, const std::vector<const void*>& borrowed,
                                    const core::marker_ptr& after,
                                    std::function<void(queue_state&)> work) {
  core::require_unforked();
  require_not_recording(*q.stream, "copy in the background");
  const auto copy =
      std::make_shared<background_copy_state>(background_copy_state{q.home, std::move(work)});

  // The markers go in now. Any later, they might stand behind work that waits for this copy.
  copy->earlier.add(q.order, q.order->now());
  q.order->mark_now();
  copy->earlier.poll();
  if (after) copy->earlier.add(core::timeline_of(after), core::only_epoch);

  const auto user = std::make_shared<copy_timeline>(copy->ended.get_future().share());
  for (const void* end : borrowed) {
    if (const auto pool = resource::holding(end))
      pool->blocks().live.declare(user, core::address_of(end));
  }
  std::future<void> outcome = copy->outcome.get_future();
  q.home->device.background.start({copy->earlier, [copy] { copy->run(); }});
  return outcome;
}

std::future<void> copy_in_background(queue_state& q, std::span<const piece> pieces,
                                     const core::marker_ptr& after) {
  const observed_transfer observed{"start a background copy", pieces};
  std::vector<const void*> ends;
  for (const auto& [from, to] : pieces) ends.insert(ends.end(), {from.start, to.start});
  const auto kept = std::make_shared<const std::vector<piece>>(pieces.begin(), pieces.end());
  const auto start = [&](auto plan) {
    return run_in_background(q, ends, after, [kept, plan = std::move(plan)](queue_state& own) {
      plan.run(own, nullptr).last->wait();
      own.report_errors();
    });
  };
  return pieces.size() == 1 ? start(planned_copy{q, pieces.front(), completion::later})
                            : start(planned_batch{q, *kept});
}

background_copier::~background_copier() {
  std::unique_lock lock{mutex_};
  is_stopping_ = true;
  lock.unlock();
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void background_copier::start(job next) {
  const std::lock_guard lock{mutex_};
  if (!is_running_) {
    if (thread_.joinable()) thread_.join();
    thread_ = std::thread{&background_copier::serve, this};
    pthread_setname_np(thread_.native_handle(), "cistern-behind");
    is_running_ = true;
  }
  waiting_.push_back(std::move(next));
  ++unfinished_;
  changed_.notify_all();
}

void background_copier::wait_for_all() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return unfinished_ == 0; });
}

void background_copier::serve() {
  constexpr std::chrono::microseconds shortest_pause = 10us;
  constexpr std::chrono::microseconds longest_pause = 500us;
  constexpr auto idle_life = 200ms;

  std::list<job> mine;
  std::chrono::microseconds pause = shortest_pause;
  std::unique_lock lock{mutex_};
  while (unfinished_ != 0 || (changed_.wait_for(lock, idle_life, [&] {
           return unfinished_ != 0 || is_stopping_;
         }) && unfinished_ != 0)) {
    mine.splice(mine.end(), waiting_);
    lock.unlock();
    const std::size_t finished =
        mine.remove_if([](const job& j) { return is_ready(j) && (j.run(), true); });
    lock.lock();
    unfinished_ -= finished;
    if (finished != 0) {
      pause = shortest_pause;
      changed_.notify_all();
    } else if (waiting_.empty()) {
      changed_.wait_for(lock, std::exchange(pause, std::min(2 * pause, longest_pause)));
    }
  }
  is_running_ = false;
}

}  // namespace cistern::engine
