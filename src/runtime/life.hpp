// What stage of its life the process is in. These flags stand apart from the process object only
// because the fastest paths read them.
#pragma once

#include <atomic>
#include <memory>

namespace cistern::detail {

// Set in the child of a process that had opened a device. No SYCL runtime survives a fork.
inline std::atomic<bool> forked{false};

// Set once the runtime can no longer be relied on.
inline std::atomic<bool> exiting{false};

[[noreturn]] void throw_forked();

inline void require_unforked() {
  if (forked.load(std::memory_order_relaxed)) [[unlikely]] {
    throw_forked();
  }
}

// As make_shared, but in a forked child the object is left alone: its destructor would call SYCL.
template <class T, class... Arguments>
std::shared_ptr<T> make_fork_safe(Arguments&&... arguments) {
  return {std::make_unique<T>(std::forward<Arguments>(arguments)...).release(), [](T* object) {
            if (!forked) std::default_delete<T>{}(object);
          }};
}

}  // namespace cistern::detail
