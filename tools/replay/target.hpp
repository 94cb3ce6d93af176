// An allocator on a real device, as the target of a replay.
#pragma once

#include "rig/rig.hpp"
#include "trace/replay.hpp"

namespace cistern::cli {

// The device, and a queue for each of a trace's streams.
struct replay_setting {
  replay_setting(device_state& device, std::size_t streams) : on{device} {
    // A runtime may set a queue up at its first command, which is no allocator's cost.
    for (std::size_t i = 0; i < streams; ++i)
      queues.emplace_back(make_queue(on))->stream->do_nothing(nullptr, false);
    synchronize();
  }

  void synchronize() const {
    for (const queue& q : queues) q->synchronize();
  }

  device_state& on;
  std::vector<queue> queues;
  // For Cistern as the target: the pools that it uses, and the kind that stands for host memory.
  std::vector<std::shared_ptr<engine::resource>> pools;
  kind host_kind = kind::host;
};

class target {
public:
  explicit target(const replay_setting& in) : setting{in} {}
  target(const target&) = delete;
  target& operator=(const target&) = delete;
  virtual ~target() = default;

  virtual void* allocate(const core::trace_event& e) = 0;  // throws if it cannot
  virtual void deallocate(const core::trace_event& e, void* pointer) = 0;
  virtual void synchronize() { setting.synchronize(); }
  // Each is 0 if the allocator does not say.
  [[nodiscard]] virtual std::uint64_t driver_calls() const { return 0; }
  [[nodiscard]] virtual std::size_t peak_reserved_bytes() const { return 0; }
  // If not, a block's work must have finished before its free.
  [[nodiscard]] virtual bool is_queue_ordered() const { return true; }

  // The fastest targets repeat this, so that their loop makes no virtual call.
  virtual core::replay_result replay(const core::trace& t, const core::replay_options& how) {
    return core::replay(t, *this, how);
  }

  [[nodiscard]] queue_state& queue_of(const core::trace_event& e) const {
    return *setting.queues[e.stream];
  }

  const replay_setting& setting;
};

inline void* require_block(void* pointer, const core::trace_event& e) {
  if (pointer != nullptr || e.bytes == 0) return pointer;
  throw out_of_memory{
      fmt::format("out of memory: the allocator refused {}", core::format_size(e.bytes))};
}

// Another target, with kernels running, so that frees are still pending at the next request. One
// that is not queue-ordered would have to wait before each free, and cannot be used.
std::unique_ptr<target> on_busy_device(target& inner);

// Another target, with kernels that stamp each block with its allocation's number, and check the
// stamp before its free. The host waits only for one that is not queue-ordered.
std::unique_ptr<target> verified(target& inner, std::size_t slots);

}  // namespace cistern::cli
