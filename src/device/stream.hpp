#pragma once

#include <cistern/detail/strided.hpp>

#include <span>

#include "device/error_log.hpp"
#include "order/timeline.hpp"

namespace cistern::core {

using detail::byte_copy;
using detail::strided;

// A queue of commands on a device. The pool knows it as a timeline. Thread-safe.
class stream : public timeline {
public:
  // `log` is null if the stream's errors go to a handler that the program gave its runtime.
  stream(bool in_order, std::shared_ptr<error_log> log)
      : timeline{in_order}, errors{std::move(log)} {}

  // ---- Commands. Each follows `after`, unless that is null, and on an in-order stream all
  // earlier work. It returns the marker of its own end.

  // Between any two ends. It may block if one is pageable.
  virtual marker_ptr copy(const byte_copy& what, marker* after) = 0;
  // Repeats a value that is no longer than device_api::widest_fill(). On a CPU, a short fill with a
  // number compiles no kernel.
  static constexpr std::size_t short_fill = 8192;
  virtual marker_ptr fill(std::span<std::byte> to, std::span<const std::byte> value,
                          marker* after) = 0;
  // These two need device_api::has_kernels(), and ends that the device can reach. The first copies
  // `bytes` of a box's rows from `offset`. The second reads its table while it runs.
  virtual marker_ptr copy_box(const strided& to, const strided& from, std::size_t offset,
                              std::size_t bytes, marker* after) = 0;
  virtual marker_ptr copy_many(std::span<const byte_copy> table, marker* after) = 0;
  // A hint to move shared memory to the device.
  virtual marker_ptr prefetch(std::span<std::byte> memory, marker* after) = 0;
  // If it is `timed`, a profiling stream notes when it ran.
  virtual marker_ptr do_nothing(marker* after, bool timed) = 0;
  // Starts the commands that the runtime holds back until somebody waits.
  virtual void flush() {}

  // ---- Progress

  // A marker behind all work so far, or null while the stream records a graph.
  marker_ptr submit_marker() override = 0;
  // Whether all work so far has finished. False if it cannot tell. Never blocks.
  [[nodiscard]] virtual bool is_idle() = 0;
  // The same from what is already known: this never calls the device.
  [[nodiscard]] virtual bool has_finished_all() const { return false; }
  // Blocks until it has.
  virtual void synchronize() = 0;
  // Waits for the commands that have reached the driver, but not for those that the runtime holds
  // back behind the program's host tasks. False, at once, if it cannot tell them apart.
  virtual bool wait_for_driver() { return false; }
  // Whether every command so far has reached the driver. False if it cannot tell. Never blocks.
  [[nodiscard]] virtual bool has_handed_over_all() { return true; }
  // Hands the asynchronous errors so far to `errors`, or to the program's handler.
  virtual void deliver_errors() {}

  // ---- Facts

  [[nodiscard]] virtual bool is_profiling() const { return false; }
  // While is_recording(): an object that lives as long as the graph can be replayed.
  [[nodiscard]] virtual std::weak_ptr<const void> graph() const = 0;
  // The driver's own stream, such as a CUstream, to which the caller may submit from now on. Throws
  // unsupported if there is none.
  [[nodiscard]] virtual void* native() = 0;
  // The runtime's object for it, which is a sycl::queue, or null if there is none.
  [[nodiscard]] virtual void* handle() { return nullptr; }
  // Whether the program has no copy of that object.
  [[nodiscard]] virtual bool is_dropped() const { return true; }
  [[nodiscard]] bool abandoned() const final { return !has_owner && is_dropped(); }

  const std::shared_ptr<error_log> errors;
  // The program can reach the stream through Cistern.
  std::atomic<bool> has_owner{false};

private:
  // On an out-of-order queue the question may cost more than a marker.
  bool is_known_idle() final { return in_order() && is_idle(); }
};

// On a stream that is recording a graph, a call works or throws this. `action` completes "cannot",
// and `reason`, if any, says why or what to do.
inline void require_not_recording(const stream& s, std::string_view action,
                                  std::string_view reason = {}) {
  if (!s.is_recording()) return;
  throw unsupported{fmt::format("cannot {} on a queue that is recording a graph{}{}", action,
                                reason.empty() ? "" : ": ", reason)};
}

}  // namespace cistern::core
