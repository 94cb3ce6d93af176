#pragma once

#include <atomic>
#include <forward_list>
#include <memory>
#include <mutex>

#include "base/life.hpp"
#include "engine/context_state.hpp"
#include "pool/queue_heap.hpp"

namespace cistern::engine {

class graph_state;
class queue_set;

// A stream, and its heaps in the pools. There is one for each queue, however it is reached.
// Thread-safe.
class queue_state : public std::enable_shared_from_this<queue_state> {
public:
  // A new in-order queue. With a `set`, it stands for a queue_group: its blocks wait for all of
  // those queues.
  static std::shared_ptr<queue_state> create(const std::shared_ptr<context_state>& home,
                                             const queue_options& options,
                                             std::shared_ptr<queue_set> set = {});
  // A queue over the driver's own stream: see context_api::wrap.
  static std::shared_ptr<queue_state> over_native(const std::shared_ptr<context_state>& home,
                                                  void* native, std::function<void()> on_release);
  // The same for one that is wrapped already.
  static std::shared_ptr<queue_state> over(const std::shared_ptr<context_state>& home,
                                           std::shared_ptr<core::stream> commands);

  queue_state(std::shared_ptr<context_state> context, std::shared_ptr<core::stream> commands,
              std::shared_ptr<queue_set> set = {});
  queue_state(const queue_state&) = delete;
  queue_state& operator=(const queue_state&) = delete;
  ~queue_state();

  // ---- Heaps. A key names a pool, and whether the heap was opened for queue order.

  [[nodiscard]] core::queue_heap* find_heap(std::uint64_t key) const {
    const binding* b = &first_binding_;
    do {
      if (b->key.load(std::memory_order_acquire) == key) [[likely]] {
        return b->heap;
      }
    } while ((b = b->next.load(std::memory_order_acquire)) != nullptr);
    return nullptr;
  }
  core::queue_heap& open_heap(std::uint64_t key, resource& pool, bool queue_order);

  // ---- Graphs

  // Whether the queue, or any member of the group that it stands for, is recording a graph.
  [[nodiscard]] bool is_recording() const {
    return group ? is_group_recording() : stream->is_recording();
  }
  // Whether the queue is recording a graph that has a graph_memory.
  [[nodiscard]] bool is_capturing() const {
    return has_graph_memory_.load(std::memory_order_relaxed) && stream->is_recording();
  }
  // The newest graph_memory, or null unless is_capturing().
  std::shared_ptr<graph_state> capturing_memory();
  void add_graph_memory(std::weak_ptr<graph_state> memory);
  void forget_dead_graph_memory();

  // ---- Waiting

  // Makes later work wait, on the device, for the other queue's work so far.
  void follow(queue_state& other);
  // Runs the queue's asynchronous handler, and throws what that kept.
  void report_errors() const;
  // Waits for all work so far, and reports asynchronous errors.
  void drain() const;
  // As drain(), and lets the pools act on it.
  void synchronize();

  // The driver's own stream, to which the caller may submit from now on.
  [[nodiscard]] void* native() const;
  // Throws unsupported for a queue of another runtime.
  [[nodiscard]] void* sycl_queue() const;
  // Whether the program has no handle of the runtime's to the queue, or to any of the group's.
  [[nodiscard]] bool is_dropped() const;

  const std::shared_ptr<context_state> home;
  const std::shared_ptr<core::stream> stream;
  void* const handle = stream->handle();        // here, so that finding a queue needs no call
  const std::shared_ptr<queue_set> group;       // or null
  const std::shared_ptr<core::timeline> order;  // of its blocks: the stream, or the whole group
  std::optional<std::size_t> cached_as;  // the number by which queue_cache finds a native stream

private:
  // The list only grows, so it is read without a lock. A dead pool's entry is used again.
  struct binding {
    std::atomic<std::uint64_t> key{0};
    core::queue_heap* heap = nullptr;
    std::atomic<binding*> next{nullptr};
    std::weak_ptr<resource> pool;
  };

  [[nodiscard]] bool is_group_recording() const;
  binding& spare_binding();
  std::vector<std::shared_ptr<resource>> pools_in_use();

  binding first_binding_;  // here, which saves most calls a load
  std::atomic<bool> has_graph_memory_{false};
  std::mutex mutex_;
  std::forward_list<binding> further_bindings_;
  std::vector<std::weak_ptr<graph_state>> graph_memory_;
};

}  // namespace cistern::engine
