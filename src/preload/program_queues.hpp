#pragma once

#include <sycl/sycl.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "preload/protocol.hpp"
#include "runtime/portability.hpp"
#include "runtime/retirement.hpp"

namespace cistern::preload {

namespace portability = detail::portability;

// Every queue that the program has made. A queue that the program has dropped is kept until its
// work has finished, because a free must wait for that too.
class program_queues {
public:
  void add(const sycl::queue& q) {
    std::unique_lock lock{mutex_};
    if (std::ranges::find(queues_, q) == queues_.end()) queues_.push_back(q);
    const bool crowded = queues_.size() >= next_sweep_;
    lock.unlock();
    if (crowded) sweep();
  }

  // A queue made from a native handle is not kept, because the program may destroy that handle as
  // soon as it has dropped the queue.
  void add_without_keeping(const sycl::queue& q) {
    const std::lock_guard lock{mutex_};
    std::erase_if(borrowed_, [](const auto& old) { return old.expired(); });
    borrowed_.emplace_back(sycl::detail::getSyclObjImpl(q));
  }

  std::vector<sycl::queue> in(const sycl::context& context) {
    std::unique_lock lock{mutex_};
    std::vector<sycl::queue> found = queues_;
    for (const auto& weak : borrowed_) {
      if (auto alive = weak.lock())
        found.push_back(sycl::detail::createSyclObjFromImpl<sycl::queue>(std::move(alive)));
    }
    lock.unlock();
    std::erase_if(found, [&](const sycl::queue& q) { return q.get_context() != context; });
    return found;
  }

  bool any_records_a_graph_in(const sycl::context& context) {
    return std::ranges::any_of(in(context), portability::is_recording_graph);
  }

  // Lets go of the queues that are dropped and finished.
  void sweep() {
    std::vector<sycl::queue> dropped;
    {
      const std::lock_guard lock{mutex_};
      for (const sycl::queue& q : queues_) {
        if (portability::is_last_handle(q)) dropped.push_back(q);
      }
    }
    std::erase_if(dropped, [](const sycl::queue& q) { return !portability::is_known_idle(q); });
    std::unique_lock lock{mutex_};
    for (const sycl::queue& q : dropped) std::erase(queues_, q);
    next_sweep_ = 2 * queues_.size() + 8;
    lock.unlock();
    for (sycl::queue& q : dropped) detail::retire(q);
  }

  // What the queues' destructors would have done. They too let no handler's exception out.
  void deliver_last_errors() {
    for (sycl::queue& q : kept()) {
      try {
        q.throw_asynchronous();
      } catch (...) {
        write_journal(remark, "a queue's asynchronous handler threw an exception at exit");
      }
    }
  }

private:
  std::vector<sycl::queue> kept() {
    const std::lock_guard lock{mutex_};
    return queues_;
  }

  std::mutex mutex_;
  std::vector<sycl::queue> queues_;
  std::vector<std::weak_ptr<sycl::detail::queue_impl>> borrowed_;
  std::size_t next_sweep_ = 8;
};

}  // namespace cistern::preload
