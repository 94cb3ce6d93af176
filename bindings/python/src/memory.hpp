#pragma once

#include "engine/memory/spillable_block.hpp"
#include "handles.hpp"
#include "interpreter.hpp"

namespace cistern::python {

// Null for 0 bytes.
struct spillable {
  std::shared_ptr<engine::spillable_block> block;
};

// The bytes under an Array and its slices, or under another library's array.
class memory {
public:
  // A block of the pool, which it frees.
  memory(const queue& q, void* block) : on{q}, start{block} {}

  // Of a spillable block, which is held meanwhile.
  memory(const queue& q, const spillable& of, bool writes);

  // Somebody else's, for as long as `owner` lives.
  memory(const queue& q, void* first, nb::object owner);

  memory(const memory&) = delete;
  memory& operator=(const memory&) = delete;
  ~memory();

  // Orders a CUDA stream, numbered as in DLPack, after the queue's work so far.
  void hand_to_stream(std::intptr_t stream);

  // Whether that is known to have nothing to do for the legacy stream. It never blocks.
  [[nodiscard]] bool is_ready_for_default_stream(kind where) const;

  // Orders the queue after the work so far of the libraries that have the memory.
  void follow_consumers() const;

  [[nodiscard]] bool is_shared() const {
    return default_stream_ || on_any_stream || is_still_its_producers;
  }

  const queue on;
  void* const start;

  // Streams that may be gone by the time of the free may use it, so that waits for the device.
  bool on_any_stream = false;

  // A library that has it as host memory may copy from it on any stream, so the free waits too.
  bool is_lent_to_host = false;
  // The library that it came from may use it on any stream, and sees to that itself at the free.
  bool is_still_its_producers = false;

private:
  std::shared_ptr<queue_state> default_stream_;  // if that uses it
  std::shared_ptr<engine::spillable_block> held_;
  nb::object owner_;
};

// Collects garbage if memory is short. Call it without the GIL.
void* allocate_block(const queue& q, std::size_t bytes, kind where,
                     const allocation_options& options);

void bind_memory(nb::module_& m);

}  // namespace cistern::python
