#include "engine/queues/queue_state.hpp"

#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

std::shared_ptr<core::timeline> order_of_group(std::shared_ptr<queue_set> members,
                                               std::shared_ptr<core::timeline> own) {
  return core::joint_timeline([members = std::move(members), own = std::move(own)] {
    core::dependencies work = members->work_so_far();
    work.add(own, own->now());
    return work;
  });
}

std::shared_ptr<core::error_log> error_log_for(std::function<void(std::exception_ptr)> handler) {
  if (!handler) return std::make_shared<core::error_log>();
  return std::make_shared<core::error_log>([handler = std::move(handler)](std::exception_ptr e) {
    const callback_scope users_code;
    handler(std::move(e));
  });
}

}  // namespace

std::shared_ptr<queue_state> queue_state::create(const std::shared_ptr<context_state>& home,
                                                 const queue_options& options,
                                                 std::shared_ptr<queue_set> set) {
  auto state = core::make_fork_safe<queue_state>(
      home, home->api.make_stream(options, error_log_for(options.on_error)), std::move(set));
  process::get().queues.add(state);
  return state;
}

std::shared_ptr<queue_state> queue_state::over_native(const std::shared_ptr<context_state>& home,
                                                      void* native,
                                                      std::function<void()> on_release) {
  return over(home, home->api.wrap(native, std::move(on_release)));
}

std::shared_ptr<queue_state> queue_state::over(const std::shared_ptr<context_state>& home,
                                               std::shared_ptr<core::stream> commands) {
  auto state = core::make_fork_safe<queue_state>(home, std::move(commands));
  process::get().queues.add(state);
  return state;
}

queue_state::queue_state(std::shared_ptr<context_state> context,
                         std::shared_ptr<core::stream> commands, std::shared_ptr<queue_set> set)
    : home{std::move(context)},
      stream{std::move(commands)},
      group{std::move(set)},
      order{group ? order_of_group(group, stream) : stream} {
  stream->has_owner = true;
  process::get().streams.add(stream);
  process::get().arrange_shutdown();
}

// Blocks may keep the stream for longer, but nobody is left to wait for its errors.
queue_state::~queue_state() {
  for (const binding* b = &first_binding_; b != nullptr; b = b->next) {
    if (const auto pool = b->pool.lock()) pool->blocks().close_heap(*b->heap);
  }
  stream->has_owner = false;
  if (!stream->errors) return;
  stream->errors->abandon();
  if (!core::exiting) stream->deliver_errors();
}

core::queue_heap& queue_state::open_heap(std::uint64_t key, resource& pool, bool queue_order) {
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

std::vector<std::shared_ptr<resource>> queue_state::pools_in_use() {
  std::vector<std::shared_ptr<resource>> pools;
  const std::lock_guard lock{mutex_};
  for (const binding* b = &first_binding_; b != nullptr; b = b->next) {
    if (auto pool = b->pool.lock()) pools.push_back(std::move(pool));
  }
  return pools;
}

bool queue_state::is_group_recording() const {
  return !core::forked && group->recording_member() != nullptr;
}

std::shared_ptr<graph_state> queue_state::capturing_memory() {
  if (!is_capturing()) return nullptr;
  const std::lock_guard lock{mutex_};
  return graph_memory_.empty() ? nullptr : graph_memory_.back().lock();
}

void queue_state::add_graph_memory(std::weak_ptr<graph_state> memory) {
  const std::lock_guard lock{mutex_};
  graph_memory_.push_back(std::move(memory));
  has_graph_memory_ = true;
}

void queue_state::forget_dead_graph_memory() {
  const std::lock_guard lock{mutex_};
  std::erase_if(graph_memory_, [](const auto& memory) { return memory.expired(); });
  has_graph_memory_ = !graph_memory_.empty();
}

void queue_state::follow(queue_state& other) {
  core::require_unforked();
  order->follow(*other.order, other.order->now());
}

// An adopted queue's handler is the user's code. Cistern's own guards the user's itself.
void queue_state::report_errors() const {
  std::optional<callback_scope> users_code;
  if (!stream->errors) users_code.emplace();
  stream->deliver_errors();
  if (stream->errors) stream->errors->rethrow();
}

void queue_state::drain() const {
  core::require_unforked();
  require_not_recording(*stream, "wait");
  stream->drain([&] { stream->synchronize(); });
  report_errors();
}

void queue_state::synchronize() {
  drain();
  if (group) order->wait(order->now());
  process::get().adopted_blocks.release(false);
  for (const auto& pool : pools_in_use()) pool->after_synchronizing();
}

void* queue_state::native() const {
  core::require_unforked();
  if (!order->in_order()) throw invalid_argument{"only an in-order queue has one stream"};
  return stream->native();
}

void* queue_state::sycl_queue() const {
  core::require_unforked();
  if (handle != nullptr) return handle;
  throw unsupported{fmt::format(
      "this queue is of NVIDIA's driver alone, and has no sycl::queue. Take its stream, or select "
      "the device with 'sycl', as in 'sycl:{}'",
      home->device.info.resource)};
}

bool queue_state::is_dropped() const { return group ? group->empty() : stream->is_dropped(); }

}  // namespace cistern::engine
