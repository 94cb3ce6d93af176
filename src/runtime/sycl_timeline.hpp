// The pool's timeline, on a SYCL queue.
#pragma once

#include <cistern/queue.hpp>

#include "order/timeline.hpp"
#include "runtime/error_log.hpp"

namespace cistern::detail {

// It holds the queue, so markers can be submitted for as long as any block depends on it.
class sycl_timeline final : public core::timeline {
public:
  // `errors` is null for an adopted queue.
  sycl_timeline(const sycl::queue& q, std::shared_ptr<error_log> errors);
  sycl_timeline(const sycl_timeline&) = delete;
  sycl_timeline& operator=(const sycl_timeline&) = delete;
  ~sycl_timeline() override;

  [[nodiscard]] bool abandoned() const override;

  // Work may reach the queue's stream past SYCL. Only a marker can then tell how far it is.
  void expect_native_work() { has_native_work_ = true; }
  [[nodiscard]] bool has_native_work() const { return has_native_work_; }

  // Called when nothing can reach the queue any more.
  std::function<void()> on_release;

  // Runs the queue's asynchronous handler, and throws what that kept.
  void report_errors();

  // Prints the errors that nobody collected.
  void abandon_errors() noexcept;

  // The same at exit, where an adopted queue's handler runs as well.
  void deliver_last_errors() noexcept;

private:
  [[nodiscard]] bool is_known_idle() override;
  std::shared_ptr<core::marker> submit_marker() override;
  void submit_wait(core::marker& point) override;

  const std::shared_ptr<error_log> errors_;
  sycl::queue queue_;
  const sycl::context context_;
  const bool on_cpu_;
  std::atomic<bool> has_native_work_{false};
};

std::shared_ptr<core::timeline> timeline_of(const event_list& events);

}  // namespace cistern::detail
