// Moves pageable memory, or a file, through a ring of pinned slots.
//
// Many threads copy between the host's end and the slots, but only the caller talks to the
// device: runtimes serialise their calls, and threads that fight over that lock are slower than
// one.
#pragma once

#include <cistern/detail/strided.hpp>

#include <cstddef>
#include <span>

#include "engine/transfer/thread_pool.hpp"

namespace cistern::core {

using detail::strided;

// The way to the device's end of one copy. *Trips* finish in the order in which they were started.
class link {
public:
  virtual ~link() = default;

  // Starts moving the part of the stream at `offset` between that end and `slots`.
  virtual void start(std::size_t offset, std::span<std::byte> slots) = 0;

  // True if the oldest trip in flight has finished; it is then no longer in flight.
  virtual bool retire_oldest() = 0;

  virtual void wait_for_all() = 0;
};

enum class direction : bool { upload, download };

// The host's end of one copy. Several threads call `copy` at once, each for a chunk of the stream.
struct host_end {
  std::size_t bytes;
  std::size_t chunk;
  std::function<void(std::size_t offset, std::span<std::byte> slot)> copy;
};

// Each returns, or throws, only when no trip is in flight. `threads` includes the caller.
void stage(direction way, const host_end& host, link& device, std::span<std::byte> pinned,
           thread_pool& helpers, std::size_t threads);
void stage(direction way, const strided& pageable, link& device, std::span<std::byte> pinned,
           thread_pool& helpers, std::size_t threads);

}  // namespace cistern::core
