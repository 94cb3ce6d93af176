// What stage of its life the process is in.
#pragma once

#include <cistern/export.h>

#include <atomic>
#include <memory>

namespace cistern::core {

// Set in the child of a process that had opened a device. No runtime survives a fork.
CISTERN_API extern std::atomic<bool> forked;
// Set once the runtime can no longer be relied on.
CISTERN_API extern std::atomic<bool> exiting;

[[noreturn]] void throw_forked();

inline void require_unforked() {
  if (forked.load(std::memory_order_relaxed)) [[unlikely]] {
    throw_forked();
  }
}

// As make_shared, but in a forked child the object is left alone: its destructor would call the
// runtime.
template <class T, class... Arguments>
std::shared_ptr<T> make_fork_safe(Arguments&&... arguments) {
  return {std::make_unique<T>(std::forward<Arguments>(arguments)...).release(), [](T* object) {
            if (!forked) std::default_delete<T>{}(object);
          }};
}

// Keeps the shared library that holds this code loaded for good.
void keep_loaded(const void* code);

}  // namespace cistern::core
