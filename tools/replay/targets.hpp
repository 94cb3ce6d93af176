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
    // A runtime may set a queue up at its first command, which is no allocator's cost.
    for (const queue& q : queues_) copy(q, view<char>{}, view<char>{});
    synchronize();
  }

  [[nodiscard]] const queue& operator[](std::size_t stream) const { return queues_[stream]; }
  [[nodiscard]] std::size_t size() const { return queues_.size(); }

  void synchronize() const {
    for (const queue& q : queues_) q.wait();
  }

private:
  std::vector<queue> queues_;
};

// Through cistern::allocate and deallocate, on fresh default pools. `Queue` is cistern::queue or
// sycl::queue.
template <class Queue = queue>
class pool_target {
public:
  static constexpr bool queue_ordered = true;

  // With `for_kernels`, host memory is replayed as pinned.
  pool_target(const stream_queues& queues, std::vector<pool> fresh, bool for_kernels = false)
      : streams_{queues},
        pools_{std::move(fresh)},
        host_kind_{for_kernels ? kind::pinned : kind::host} {
    for (std::size_t i = 0; i < queues.size(); ++i) {
      if constexpr (std::is_same_v<Queue, queue>) {
        queues_.push_back(queues[i]);
      } else {
        queues_.push_back(queues[i].sycl_queue());
      }
    }
    for (const pool& p : pools_) set_default_pool(p);
  }

  void* allocate(const core::trace_event& e) {
    return cistern::allocate<std::byte>(queues_[e.stream], e.bytes,
                                        e.memory == kind::host ? host_kind_ : e.memory,
                                        {.alignment = e.alignment()});
  }
  void deallocate(const core::trace_event& e, void* pointer) {
    cistern::deallocate(queues_[e.stream], pointer);
  }
  void synchronize() const { streams_.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const { return sum(&statistics::driver_calls); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const {
    return sum(&statistics::peak_reserved_bytes);
  }

private:
  [[nodiscard]] std::size_t sum(auto figure) const {
    std::size_t total = 0;
    for (const pool& p : pools_) total += std::invoke(figure, p.stats());
    return total;
  }

  const stream_queues& streams_;
  std::vector<Queue> queues_;
  std::vector<pool> pools_;
  kind host_kind_;
};

// The base of a target that adds something to another.
template <class Target>
struct wrapped_target {
  void synchronize() { target.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const { return target.driver_calls(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const { return target.peak_reserved_bytes(); }

  Target& target;
};

}  // namespace cistern::cli
