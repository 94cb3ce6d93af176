// The allocators that Cistern is measured against.
#pragma once

#include "replay/target.hpp"

namespace cistern::cli {

// By its name for --allocator. Null if this build or this device does not have it.
std::unique_ptr<target> make_peer(std::string_view name, const replay_setting& in);

// The runtime's own allocation and free, for each block.
class bare_target final : public target {
public:
  using target::target;

  void* allocate(const core::trace_event& e) override { return require_block(take(e.bytes), e); }
  void deallocate(const core::trace_event& e, void* pointer) override { release(pointer, e.bytes); }
  [[nodiscard]] std::uint64_t driver_calls() const override { return calls_; }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override { return peak_; }
  [[nodiscard]] bool is_queue_ordered() const override { return false; }

  void* take(std::size_t bytes) {
    const core::address start = bytes != 0 ? driver_.allocate(bytes, 0) : 0;
    if (start != 0) {
      ++calls_;
      peak_ = std::max(peak_, held_ += bytes);
    }
    return core::pointer_to(start);
  }

  void release(void* pointer, std::size_t bytes) {
    if (pointer == nullptr) return;
    ++calls_;
    held_ -= bytes;
    driver_.release({core::address_of(pointer), bytes});
  }

private:
  core::memory_source& driver_ = setting.on.home()->api.source(kind::device);
  std::uint64_t calls_ = 0;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

// The base of NVIDIA's stream-ordered allocators. Each starts empty, and keeps what it has taken.
class cuda_target : public target {
public:
  explicit cuda_target(const replay_setting& in) : target{in} {
    for (const queue& q : in.queues) streams_.push_back(q->native());
  }

protected:
  std::vector<void*> streams_;
};

std::unique_ptr<target> make_umf_peer(const replay_setting& in);
// From a module of its own, so that the program runs where there is no CUDA runtime.
extern "C" target* cistern_make_rmm_peer(const replay_setting& in);

}  // namespace cistern::cli
