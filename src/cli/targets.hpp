// Cistern as the target of a replay.
#pragma once

#include <cistern/cistern.hpp>

#include <vector>

#include "trace/replay.hpp"

namespace cistern::cli {

// A queue for each of a trace's streams.
class stream_queues {
public:
  stream_queues(const device& on, std::size_t streams) {
    for (std::size_t i = 0; i < streams; ++i) queues_.emplace_back(on);
  }

  [[nodiscard]] const queue& operator[](std::size_t stream) const { return queues_[stream]; }
  [[nodiscard]] std::size_t size() const { return queues_.size(); }

  void synchronize() const {
    for (const queue& q : queues_) q.wait();
  }

private:
  std::vector<queue> queues_;
};

// Through cistern::allocate and deallocate, on a fresh default pool. `Queue` is cistern::queue or
// sycl::queue.
template <class Queue = queue>
class pool_target {
public:
  static constexpr bool queue_ordered = true;

  pool_target(const stream_queues& queues, const pool& replacement)
      : streams_{queues}, pool_{replacement} {
    for (std::size_t i = 0; i < queues.size(); ++i) {
      if constexpr (std::is_same_v<Queue, queue>) {
        queues_.push_back(queues[i]);
      } else {
        queues_.push_back(queues[i].sycl_queue());
      }
    }
    set_default_pool(pool_);
  }

  void* allocate(const core::trace_event& e) {
    return cistern::allocate<std::byte>(queues_[e.stream], e.bytes, kind::device,
                                        {.alignment = e.alignment()});
  }
  void deallocate(const core::trace_event& e, void* pointer) {
    cistern::deallocate(queues_[e.stream], pointer);
  }
  void synchronize() const { streams_.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const { return pool_.stats().driver_calls(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const {
    return pool_.stats().peak_reserved_bytes;
  }

private:
  const stream_queues& streams_;
  std::vector<Queue> queues_;
  pool pool_;
};

}  // namespace cistern::cli
