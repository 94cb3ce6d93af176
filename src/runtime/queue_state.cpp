#include "runtime/queue_state.hpp"

#include <cstdlib>
#include <utility>

#include "runtime/adoption.hpp"
#include "runtime/graphs.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/portability.hpp"

namespace cistern::detail {
namespace {

// Cistern may hold the last handle to a queue for good, so the queue's destructor cannot be relied
// on to finish its work and deliver its last errors.
void wind_up_at_exit(const std::shared_ptr<sycl_timeline>& made) {
  immortal<roster<sycl_timeline>>().add(made);
  static std::once_flag once;
  std::call_once(once, [] {
    std::atexit([] {
      if (forked) return;
      portability::finish_work_at_exit();
      for (const auto& t : immortal<roster<sycl_timeline>>().alive()) t->deliver_last_errors();
    });
  });
}

}  // namespace

std::shared_ptr<queue_state> queue_state::create(const std::shared_ptr<context_state>& home,
                                                 queue_options options) {
  auto errors = std::make_shared<error_log>(std::move(options.on_error));
  const sycl::async_handler handler = error_log::handler_for(errors);
  const sycl::property_list properties =
      portability::in_order_properties(options.profiling, options.high_priority);
  auto state = call_sycl("create a queue", [&] {
    return make_fork_safe<queue_state>(
        sycl::queue{home->context, home->device.device, handler, properties}, home, errors);
  });
  register_queue(state);
  return state;
}

queue_state::queue_state(const sycl::queue& q, std::shared_ptr<context_state> context,
                         std::shared_ptr<error_log> errors)
    : home{std::move(context)},
      timeline{std::make_shared<sycl_timeline>(q, std::move(errors))},
      queue{q} {
  wind_up_at_exit(timeline);
}

queue_state::~queue_state() {
  unregister_queue(queue);
  for (const binding* b = &first_binding_; b != nullptr; b = b->next) {
    if (const auto pool = b->pool.lock()) pool->engine().close_lane(*b->lane);
  }
  timeline->abandon_errors();
}

core::lane& queue_state::open_lane(std::uint64_t key, pool_state& pool, bool queue_order) {
  const std::lock_guard lock{mutex_};
  if (core::lane* raced = find_lane(key)) return *raced;

  binding& b = spare_binding();
  b.lane = &pool.engine().open_lane(timeline, queue_order);
  b.pool = pool.weak_from_this();
  b.key.store(key, std::memory_order_release);
  return *b.lane;
}

queue_state::binding& queue_state::spare_binding() {
  binding* b = &first_binding_;
  for (; !b->pool.expired(); b = b->next) {
    if (b->next == nullptr) b->next = &further_bindings_.emplace_front();
  }
  return *b;
}

void queue_state::defer(std::function<void(queue_state&)> submission) {
  const std::lock_guard lock{mutex_};
  deferred_.push_back(std::move(submission));
  has_deferred_ = true;
}

void queue_state::submit_deferred() {
  if (forked || portability::is_recording_graph(queue)) return;
  std::unique_lock lock{mutex_};
  const auto submissions = std::exchange(deferred_, {});
  has_deferred_ = false;
  lock.unlock();
  for (const auto& submit : submissions) submit(*this);
}

void queue_state::follow(queue_state& other) {
  require_unforked();
  timeline->follow(*other.timeline, other.timeline->now());
}

void queue_state::drain() {
  require_unforked();
  require_not_recording(queue, "wait");
  sycl::queue& q = for_submitting();
  timeline->drain([&] { call_sycl("wait for a queue", [&] { q.wait(); }); });
  timeline->report_errors();
}

void queue_state::synchronize() {
  drain();
  std::vector<std::shared_ptr<pool_state>> pools;
  {
    const std::lock_guard lock{mutex_};
    for (const binding* b = &first_binding_; b != nullptr; b = b->next) {
      if (auto pool = b->pool.lock()) pools.push_back(std::move(pool));
    }
  }
  for (const auto& pool : pools) pool->after_synchronizing();
}

}  // namespace cistern::detail
