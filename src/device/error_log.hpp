#pragma once

#include <cistern/error.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "base/text.hpp"

namespace cistern::core {

// A stream's asynchronous errors. The runtime shares ownership of it, because it may deliver one
// after the stream is gone. Thread-safe.
class error_log {
public:
  explicit error_log(std::function<void(std::exception_ptr)> handler = {})
      : handler_{std::move(handler)} {}

  // Gives an error to the handler. Without one, or if that throws, it is kept.
  void receive(std::exception_ptr failure) noexcept;
  // Throws async_error if any are kept.
  void rethrow();
  // Nobody is left to call rethrow(), so from now on errors are printed.
  void abandon() noexcept;
  static void print_uncollected(const std::exception_ptr& failure) noexcept;

private:
  std::vector<std::exception_ptr> take();

  const std::function<void(std::exception_ptr)> handler_;
  std::mutex mutex_;
  std::vector<std::exception_ptr> kept_;
  std::atomic<bool> abandoned_{false};
};

}  // namespace cistern::core
