// What every function of the C interface does on the way in and out.
#pragma once

#include <cistern/cistern.h>
#include <cistern/memory.hpp>

struct cistern_device_s {
  cistern::device device;
};

struct cistern_queue_s {
  cistern::queue queue;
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

inline const queue& queue_of(cistern_queue handle) { return required(handle, "the queue")->queue; }

inline kind kind_of(cistern_kind value) {
  if (static_cast<unsigned>(value) > CISTERN_KIND_HOST)
    reject("the kind", " is not a cistern_kind");
  return static_cast<kind>(value);
}

}  // namespace cistern::c_api
