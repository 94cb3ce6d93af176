#pragma once

#include <sycl/sycl.hpp>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace cistern::detail {

// A queue's asynchronous errors. The SYCL handler shares ownership of it, because a runtime may
// call that handler after the queue is gone.
class error_log {
public:
  explicit error_log(std::function<void(std::exception_ptr)> handler)
      : handler_{std::move(handler)} {}

  static sycl::async_handler handler_for(std::shared_ptr<error_log> log) {
    return [log = std::move(log)](const sycl::exception_list& errors) { log->receive(errors); };
  }

  // Throws async_error if any are kept.
  void rethrow();

  // Nobody is left to call rethrow(), so from now on errors are printed.
  void abandon() noexcept;
  static void print_uncollected(const std::exception_ptr& failure) noexcept;

private:
  void receive(const sycl::exception_list& errors) noexcept;
  std::vector<std::exception_ptr> take();

  const std::function<void(std::exception_ptr)> handler_;
  std::mutex mutex_;
  std::vector<std::exception_ptr> kept_;
  std::atomic<bool> abandoned_{false};
};

}  // namespace cistern::detail
