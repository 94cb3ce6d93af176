#pragma once

#include <cistern/queue.hpp>

#include <atomic>
#include <forward_list>
#include <functional>
#include <memory>

#include "pool/pool.hpp"
#include "runtime/device_state.hpp"
#include "runtime/sycl_timeline.hpp"

namespace cistern::detail {

class graph_owner;
class queue_set;

// A SYCL queue, its timeline and its heaps. There is one for each queue, however it is reached.
class queue_state : public std::enable_shared_from_this<queue_state> {
public:
  // With a `set`, the state stands for a queue_group: its blocks wait for all those queues.
  static std::shared_ptr<queue_state> create(const std::shared_ptr<context_state>& home,
                                             queue_options options,
                                             std::shared_ptr<queue_set> set = {});

  static std::shared_ptr<queue_state> over_stream(const std::shared_ptr<context_state>& home,
                                                  void* stream, std::function<void()> on_release);

  queue_state(const sycl::queue& q, std::shared_ptr<context_state> context,
              std::shared_ptr<error_log> errors, std::shared_ptr<queue_set> set = {});
  queue_state(const queue_state&) = delete;
  queue_state& operator=(const queue_state&) = delete;
  ~queue_state();

  // A heap's key names its pool, and whether it was opened for queue order.
  [[nodiscard]] core::queue_heap* find_heap(std::uint64_t key) const {
    const binding* b = &first_binding_;
    do {
      if (b->key.load(std::memory_order_acquire) == key) [[likely]] {
        return b->heap;
      }
    } while ((b = b->next.load(std::memory_order_acquire)) != nullptr);
    return nullptr;
  }
  core::queue_heap& open_heap(std::uint64_t key, pool_state& pool, bool queue_order);

  // Whether the queue is recording a graph whose memory has an owner.
  [[nodiscard]] bool is_capturing() const {
    return has_graph_owner_.load(std::memory_order_relaxed) && is_recording();
  }

  // The newest, or null unless is_capturing().
  std::shared_ptr<graph_owner> capturing_owner();
  void add_graph_owner(std::weak_ptr<graph_owner> owner);
  void forget_dead_graph_owners();

  // Check mode may not submit at a free. It leaves the work here, to be submitted ahead of
  // whatever next reaches the queue through Cistern.
  void defer(std::function<void(queue_state&)> submission);
  sycl::queue& for_submitting() {
    if (has_deferred_.load(std::memory_order_acquire)) [[unlikely]] {
      submit_deferred();
    }
    return queue;
  }

  // Whether the program has no SYCL handle to the queue, or to any of the group's.
  [[nodiscard]] bool is_dropped() const;

  void follow(queue_state& other);

  // Waits for all work so far, and reports asynchronous errors.
  void drain();

  // As drain(), and lets the pools act on it.
  void synchronize();

  const std::shared_ptr<context_state> home;
  const std::shared_ptr<sycl_timeline> timeline;
  const std::shared_ptr<queue_set> group;  // or null
  const std::shared_ptr<core::timeline>
      order;          // of its blocks: the queue's timeline, or the group's
  sycl::queue queue;  // dies before the timeline, whose handle is thus Cistern's last

private:
  // The list only grows, so it is read without a lock. A dead pool's entry is used again.
  struct binding {
    std::atomic<std::uint64_t> key{0};
    core::queue_heap* heap = nullptr;
    std::atomic<binding*> next{nullptr};
    std::weak_ptr<pool_state> pool;
  };

  binding& spare_binding();
  void submit_deferred();
  [[nodiscard, gnu::noinline, gnu::cold]] bool is_recording() const;

  binding first_binding_;  // here, which saves most calls a load
  std::atomic<bool> has_graph_owner_{false};
  std::atomic<bool> has_deferred_{false};
  std::mutex mutex_;
  std::forward_list<binding> further_bindings_;
  std::vector<std::function<void(queue_state&)>> deferred_;
  std::vector<std::weak_ptr<graph_owner>> graph_owners_;
};

}  // namespace cistern::detail
