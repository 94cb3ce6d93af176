// What every function of the C interface does on the way in and out.
#pragma once

#include <cistern/cistern.h>

#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"

// These files define the functions behind the macros.
#undef cistern_allocate
#undef cistern_allocate_with
#undef cistern_spillable_create

struct cistern_device_s {
  cistern::engine::device_state& state;
};

struct cistern_queue_s {
  std::shared_ptr<cistern::engine::queue_state> state;
};

namespace cistern::c_api {

// Call inside a catch block.
cistern_status status_of_current_exception() noexcept;

template <class Body>
cistern_status guarded(Body body) noexcept {
  try {
    body();
    return CISTERN_SUCCESS;
  } catch (...) {
    return status_of_current_exception();
  }
}

[[noreturn]] void reject(const char* argument, const char* fault);

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) reject(name, " is null");
  return pointer;
}

// A result is cleared first, so that it is never left dangling by a failure.
template <class T>
T& result(T* place, const char* name) {
  return *required(place, name) = T{};
}

// Gives the caller a new handle to what `make` returns.
template <class Handle, class Make>
cistern_status make_handle(Handle** place, Make make) {
  return guarded([&] {
    Handle*& handle = result(place, "the place for the handle");
    handle = new Handle{make()};
  });
}

template <class Handle>
cistern_status release_handle(Handle* handle) {
  return guarded([&] { delete required(handle, "the handle"); });
}

inline engine::device_state& device_of(cistern_device handle) {
  return required(handle, "the device")->state;
}

inline engine::queue_state& queue_of(cistern_queue handle) {
  return *required(handle, "the queue")->state;
}

inline engine::device_memory& memory_of(cistern_queue handle) {
  return queue_of(handle).home->device.memory;
}

inline kind kind_of(cistern_kind value) {
  if (static_cast<unsigned>(value) > CISTERN_KIND_HOST)
    reject("the kind", " is not a cistern_kind");
  return static_cast<kind>(value);
}

inline source_line line_of(const char* file, unsigned line) {
  return file != nullptr ? source_line{file, line} : source_line{};
}

[[gnu::always_inline]] inline void* allocate_on(engine::queue_state& q, cistern_kind memory,
                                                std::size_t bytes,
                                                const cistern_allocation_options* options,
                                                source_line place) {
  allocation_options particulars{.place = place};
  if (options != nullptr) {
    if (static_cast<unsigned>(options->ready) > CISTERN_READY_IDLE)
      reject("the readiness", " is not a cistern_readiness");
    particulars.ready = static_cast<readiness>(options->ready);
    if (options->alignment != 0) particulars.alignment = options->alignment;
    if (options->label != nullptr) particulars.label = options->label;
  }
  return engine::allocate(engine::pool_of(q, kind_of(memory)), q, bytes, particulars);
}

}  // namespace cistern::c_api
