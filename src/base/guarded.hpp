#pragma once

#include <mutex>

namespace cistern::core {

// A value with a lock of its own.
template <class T>
class guarded {
public:
  template <class Use>
  decltype(auto) with(Use use) {
    const std::lock_guard lock{mutex_};
    return use(value_);
  }

  [[nodiscard]] T copy() {
    return with([](const T& value) { return value; });
  }

private:
  std::mutex mutex_;
  T value_{};
};

}  // namespace cistern::core
