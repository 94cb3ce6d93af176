#pragma once

#include "replay/targets.hpp"

namespace cistern::cli {

// Kernels that only take time.
class busy_work {
public:
  // A kernel of `kernel_time` for so many events is more than the host needs to submit them.
  static constexpr unsigned events_per_kernel = 8;
  static constexpr std::chrono::microseconds kernel_time{16};

  // The first for a device times it, so that all allocators get the same kernels.
  explicit busy_work(const queue& q);

  void submit(const queue& q) const { spin(q.sycl_queue(), rounds_); }

private:
  void spin(sycl::queue& q, std::uint32_t rounds) const;

  std::shared_ptr<std::uint32_t> sink_;
  std::uint32_t rounds_;
};

// Any target, with kernels running, so that frees are still pending at the next request. One that
// is not queue-ordered would have to wait before each free, and cannot be used.
template <class Target>
class on_busy_device : public wrapped_target<Target> {
public:
  on_busy_device(Target& inner, const stream_queues& queues)
      : wrapped_target<Target>{inner}, queues_{queues}, work_{queues[0]} {}

  void* allocate(const core::trace_event& e) {
    void* const block = this->target.allocate(e);
    tick(e);
    return block;
  }

  void deallocate(const core::trace_event& e, void* block) {
    tick(e);
    this->target.deallocate(e, block);
  }

private:
  void tick(const core::trace_event& e) {
    if (++events_ % busy_work::events_per_kernel == 0) work_.submit(queues_[e.stream]);
  }

  const stream_queues& queues_;
  busy_work work_;
  std::size_t events_ = 0;
};

}  // namespace cistern::cli
