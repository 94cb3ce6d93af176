#include "device/error_log.hpp"

#include <utility>

namespace cistern::core {
namespace {

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& e) {
    return e.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace

void error_log::receive(std::exception_ptr failure) noexcept {
  if (handler_) {
    try {
      return handler_(failure);
    } catch (...) {  // the runtime may be calling from a destructor
      failure = std::current_exception();
    }
  }
  std::unique_lock lock{mutex_};
  kept_.push_back(failure);
  lock.unlock();
  if (abandoned_) abandon();
}

std::vector<std::exception_ptr> error_log::take() {
  const std::lock_guard lock{mutex_};
  return std::exchange(kept_, {});
}

void error_log::rethrow() {
  std::vector<std::exception_ptr> errors = take();
  if (errors.empty()) return;
  std::string message = errors.size() == 1 ? "asynchronous error:"
                                           : fmt::format("{} asynchronous errors:", errors.size());
  for (const auto& failure : errors)
    message += (errors.size() == 1 ? " " : "\n  ") + message_of(failure);
  throw async_error{message, std::move(errors)};
}

void error_log::abandon() noexcept {
  abandoned_ = true;
  for (const auto& failure : take()) print_uncollected(failure);
}

void error_log::print_uncollected(const std::exception_ptr& failure) noexcept {
  warn("asynchronous error on a queue that nobody will wait for: " + message_of(failure));
}

}  // namespace cistern::core
