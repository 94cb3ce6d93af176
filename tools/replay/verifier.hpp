#pragma once

#include <vector>

#include "replay/targets.hpp"

namespace cistern::cli {

// Kernels that stamp each block with its allocation's number, and check the stamp before its free.
class stamper {
public:
  stamper(const stream_queues& queues, std::size_t slots);
  stamper(const stamper&) = delete;
  stamper& operator=(const stamper&) = delete;
  ~stamper();

  void stamp(const core::trace_event& e, void* block);
  void check(const core::trace_event& e, void* block);

  // After the queues have been waited for. Throws cistern::error.
  void require_no_mismatch() const;

private:
  struct owner {
    std::uint32_t number = 0;
    std::uint16_t stream = 0;
  };

  const stream_queues& queues_;
  std::vector<owner> owners_;  // by slot
  std::uint32_t allocations_ = 0;
  bool sparse_;
  std::uint32_t* mismatch_;  // not from the allocator under test
};

// Any target, with every block verified. The host waits only for one that is not queue-ordered.
template <class Target>
class verified : public wrapped_target<Target> {
public:
  verified(Target& inner, const stream_queues& queues, std::size_t slots)
      : wrapped_target<Target>{inner}, queues_{queues}, stamper_{queues, slots} {}

  void* allocate(const core::trace_event& e) {
    void* const block = this->target.allocate(e);
    stamper_.stamp(e, block);
    return block;
  }

  void deallocate(const core::trace_event& e, void* block) {
    stamper_.check(e, block);
    if (!Target::queue_ordered) queues_[e.stream].wait();
    this->target.deallocate(e, block);
  }

  void synchronize() {
    this->target.synchronize();
    stamper_.require_no_mismatch();
  }

private:
  const stream_queues& queues_;
  stamper stamper_;
};

}  // namespace cistern::cli
