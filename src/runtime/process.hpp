// The life of the process: fork, exit, and objects that must outlive both.
#pragma once

#include <cistern/error.hpp>
#include <sycl/sycl.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace cistern::detail {

// Set in the child of a process that had opened a device. No SYCL runtime survives a fork.
inline std::atomic<bool> forked{false};

// Set once the runtime can no longer be relied on.
inline std::atomic<bool> exiting{false};

void watch_for_fork();
[[noreturn]] void throw_forked();

inline void require_unforked() {
  if (forked.load(std::memory_order_relaxed)) [[unlikely]] {
    throw_forked();
  }
}

// One T for the process, never destroyed: a user's static objects may need it at any point of exit.
template <class T>
T& immortal() {
  static T* const object = new T;  // NOLINT(cppcoreguidelines-owning-memory)
  return *object;
}

// As make_shared, but in a forked child the object is left alone: its destructor would call SYCL.
template <class T, class... Arguments>
std::shared_ptr<T> make_fork_safe(Arguments&&... arguments) {
  return {std::make_unique<T>(std::forward<Arguments>(arguments)...).release(), [](T* object) {
            if (!forked) std::default_delete<T>{}(object);
          }};
}

// The objects of one type that are still alive. Thread-safe.
template <class T>
class roster {
public:
  void add(const std::shared_ptr<T>& member) {
    const std::lock_guard lock{mutex_};
    if (members_.size() == members_.capacity()) {
      std::erase_if(members_, [](const auto& old) { return old.expired(); });
    }
    members_.push_back(member);
  }

  std::vector<std::shared_ptr<T>> alive() {
    std::vector<std::shared_ptr<T>> result;
    const std::lock_guard lock{mutex_};
    for (const auto& member : members_) {
      if (auto owner = member.lock()) result.push_back(std::move(owner));
    }
    return result;
  }

private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<T>> members_;
};

// Runs SYCL calls, and turns what they throw into Cistern's own error.
template <class Calls>
decltype(auto) call_sycl(const char* purpose, Calls&& calls) {
  try {
    return calls();
  } catch (const sycl::exception& failure) {
    throw sycl_error{std::string{"SYCL failed to "} + purpose + ": " + failure.what()};
  }
}

}  // namespace cistern::detail
