#pragma once

#include <array>
#include <mutex>

#include "device/device.hpp"

namespace cistern::engine {

// The ring through which one context's data reaches the devices that have no path to it. While one
// chunk goes up to the destination, the next ones come down from the source.
//
// It is ordinary memory that the context has pinned, because no other context may touch its USM. It
// is taken on first need. Thread-safe.
class relay {
public:
  // The two in-order streams of a copy.
  struct legs {
    core::stream& down;  // of this context
    core::stream& up;
    const core::device_facts& destination;
  };

  explicit relay(core::context_api& context) : context_{context} {}
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  ~relay();

  // Copies behind the work so far of `via.down`, and returns the marker of the end. The streams
  // wait for each other, unless the caller `may_block`: the host then does that, which is cheaper.
  core::marker_ptr copy(const legs& via, const core::byte_copy& what, bool may_block);

  // Gives the memory back, once its copies have finished. Returns its size.
  std::size_t trim();

private:
  static constexpr std::size_t slots = 4;

  void take_memory(std::size_t bytes);
  std::size_t release_memory();
  [[nodiscard]] bool is_read_in_order_by(const core::device_facts& destination) const;

  core::context_api& context_;
  std::mutex mutex_;
  std::span<std::byte> ring_;
  bool is_pinned_ = false;
  std::size_t next_chunk_ = 0;                   // its slot is this, modulo `slots`
  std::array<core::marker_ptr, slots> emptied_;  // the latest upload from each slot
};

}  // namespace cistern::engine
