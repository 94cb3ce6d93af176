#include "runtime/queue_state.hpp"

#include <utility>

#include "backend/backend.hpp"
#include "runtime/graphs.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {

std::shared_ptr<queue_state> queue_state::create(const std::shared_ptr<context_state>& home,
                                                 queue_options options,
                                                 std::shared_ptr<queue_set> set) {
  auto errors = std::make_shared<error_log>(std::move(options.on_error));
  const sycl::async_handler handler = error_log::handler_for(errors);
  const sycl::property_list properties =
      backend::in_order_properties(options.profiling, options.high_priority);
  auto state = call_sycl("create a queue", [&] {
    return make_fork_safe<queue_state>(
        sycl::queue{home->context, home->device.device, handler, properties}, home, errors,
        std::move(set));
  });
  process::get().queues.add(state);
  return state;
}

std::shared_ptr<queue_state> queue_state::over_stream(const std::shared_ptr<context_state>& home,
                                                      void* stream,
                                                      std::function<void()> on_release) {
  auto errors = std::make_shared<error_log>(nullptr);
  auto state = call_sycl("adopt a stream", [&] {
    return make_fork_safe<queue_state>(backend::wrap_stream(home->context, home->device.device,
                                                            stream, error_log::handler_for(errors)),
                                       home, errors);
  });
  state->timeline->expect_native_work();
  state->timeline->on_release = std::move(on_release);
  process::get().queues.add(state);
  return state;
}

queue_state::queue_state(const sycl::queue& q, std::shared_ptr<context_state> context,
                         std::shared_ptr<error_log> errors, std::shared_ptr<queue_set> set)
    : home{std::move(context)},
      timeline{std::make_shared<sycl_timeline>(q, std::move(errors))},
      group{std::move(set)},
      order{group ? timeline_of(group, timeline) : timeline},
      queue{q} {
  process::get().timelines.add(timeline);
  process::get().arrange_shutdown();
}

queue_state::~queue_state() {
  process::get().queues.remove(queue);
  for (const binding* b = &first_binding_; b != nullptr; b = b->next) {
    if (const auto pool = b->pool.lock()) pool->blocks().close_heap(*b->heap);
  }
  timeline->abandon_errors();
}

core::queue_heap& queue_state::open_heap(std::uint64_t key, pool_state& pool, bool queue_order) {
  const std::lock_guard lock{mutex_};
  if (core::queue_heap* raced = find_heap(key)) return *raced;

  binding& b = spare_binding();
  b.heap = &pool.blocks().open_heap(order, queue_order);
  b.pool = pool.weak_from_this();
  b.key.store(key, std::memory_order_release);
  return *b.heap;
}

queue_state::binding& queue_state::spare_binding() {
  binding* b = &first_binding_;
  for (; !b->pool.expired(); b = b->next) {
    if (b->next == nullptr) b->next = &further_bindings_.emplace_front();
  }
  return *b;
}

bool queue_state::is_recording() const { return backend::is_recording_graph(queue); }

std::shared_ptr<graph_owner> queue_state::capturing_owner() {
  if (!is_capturing()) return nullptr;
  const std::lock_guard lock{mutex_};
  return graph_owners_.empty() ? nullptr : graph_owners_.back().lock();
}

void queue_state::add_graph_owner(std::weak_ptr<graph_owner> owner) {
  const std::lock_guard lock{mutex_};
  graph_owners_.push_back(std::move(owner));
  has_graph_owner_ = true;
}

void queue_state::forget_dead_graph_owners() {
  const std::lock_guard lock{mutex_};
  std::erase_if(graph_owners_, [](const auto& owner) { return owner.expired(); });
  has_graph_owner_ = !graph_owners_.empty();
}

void queue_state::defer(std::function<void(queue_state&)> submission) {
  const std::lock_guard lock{mutex_};
  deferred_.push_back(std::move(submission));
  has_deferred_ = true;
}

void queue_state::submit_deferred() {
  if (forked || backend::is_recording_graph(queue)) return;
  std::unique_lock lock{mutex_};
  const auto submissions = std::exchange(deferred_, {});
  has_deferred_ = false;
  lock.unlock();
  for (const auto& submit : submissions) submit(*this);
}

// The timeline has the other handle.
bool queue_state::is_dropped() const {
  return group ? group->empty() : backend::has_only_handles(queue, 2);
}

void queue_state::follow(queue_state& other) {
  require_unforked();
  order->follow(*other.order, other.order->now());
}

void queue_state::drain() {
  require_unforked();
  require_not_recording(queue, "wait");
  sycl::queue& q = for_submitting();
  if (timeline->has_native_work()) {
    timeline->wait(timeline->now());  // SYCL's own wait may miss that work
  } else {
    timeline->drain([&] { call_sycl("wait for a queue", [&] { q.wait(); }); });
  }
  timeline->report_errors();
}

void queue_state::synchronize() {
  drain();
  if (group) order->wait(order->now());
  process::get().foreign_blocks.release();

  std::vector<std::shared_ptr<pool_state>> pools;
  {
    const std::lock_guard lock{mutex_};
    for (const binding* b = &first_binding_; b != nullptr; b = b->next) {
      if (auto pool = b->pool.lock()) pools.push_back(std::move(pool));
    }
  }
  for (const auto& pool : pools) pool->top().after_synchronizing();
}

}  // namespace cistern::detail
