#pragma once

#include <atomic>
#include <thread>

namespace cistern::core {

// For sections of a few dozen instructions. It costs one atomic exchange where a mutex costs two.
class spin_lock {
public:
  void lock() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      wait_until_free();
    }
  }

  void unlock() noexcept { held_.store(false, std::memory_order_release); }

  // For assertions. It does not say by whom.
  [[nodiscard]] bool is_held() const noexcept { return held_.load(std::memory_order_relaxed); }

private:
  [[gnu::noinline]] void wait_until_free() const noexcept {
    for (unsigned spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
      if (spins >= 256) std::this_thread::yield();  // the holder may have lost its core
    }
  }

  std::atomic<bool> held_{false};
};

// A value that is written under a lock and may be glanced at without it.
template <class T>
class relaxed {
public:
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }

private:
  std::atomic<T> value_{};
};

}  // namespace cistern::core
