#pragma once

#include <cistern/cistern.hpp>

#include <optional>

#include "interpreter.hpp"

namespace cistern::python {

// The bytes under an Array and its slices, or under another library's array.
class memory {
public:
  // From the pool. Call it without the GIL.
  memory(const queue& q, std::size_t bytes, kind where, const allocation_options& options);

  // Of a spillable block, which is held meanwhile.
  memory(const queue& q, const untyped::spillable& block, bool writes);

  // Somebody else's, for as long as `owner` lives.
  memory(const queue& q, void* first, nb::object owner);

  memory(const memory&) = delete;
  memory& operator=(const memory&) = delete;
  ~memory();

  // Orders a CUDA stream, numbered as in DLPack, after the queue's work so far.
  void hand_to_stream(std::intptr_t stream);

  // Orders the queue after the work so far of the libraries that have the memory.
  void follow_consumers() const;

  [[nodiscard]] bool is_shared() const { return default_stream_ != nullptr || on_any_stream; }

  const queue on;
  void* const start;

  // Streams that may be gone by the time of the free may use it, so that waits for the device.
  bool on_any_stream = false;

  // A library that has it as host memory may copy from it on any stream, so the free waits too.
  bool is_lent_to_host = false;

private:
  const queue* default_stream_ = nullptr;  // if that uses it
  std::optional<untyped::spillable> held_;
  nb::object owner_;
};

void bind_memory(nb::module_& m);

}  // namespace cistern::python
