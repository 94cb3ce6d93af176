// Moves pageable memory through a ring of pinned slots. No SYCL here.
//
// Many threads copy between the pageable memory and the slots, but only the caller talks to the
// device: runtimes serialise their calls, and threads that fight over that lock are slower than
// one.
#pragma once

#include <cstddef>
#include <span>

#include "transfer/crew.hpp"

namespace cistern::core {

// The way to the device. Copies finish in the order in which they were started.
class link {
public:
  virtual ~link() = default;
  virtual void start(void* to, const void* from, std::size_t bytes) = 0;

  // True if the oldest copy in flight has finished; it is then no longer in flight.
  virtual bool retire_oldest() = 0;

  virtual void wait_for_all() = 0;
};

enum class direction : bool { upload, download };

struct staged_copy {
  direction way;
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

// Returns, or throws, only when no copy is in flight. `threads` includes the caller.
void stage(const staged_copy& copy, link& device, std::span<std::byte> pinned, crew& helpers,
           std::size_t threads);

}  // namespace cistern::core
