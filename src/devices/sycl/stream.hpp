#pragma once

#include <cistern/detail/kernel_bodies.hpp>

#include <sycl/sycl.hpp>

#include "device/stream.hpp"
#include "devices/sycl/context.hpp"

namespace cistern::on_sycl {

// A marker that is reached when all of some events have finished.
class CISTERN_API event_marker final : public core::marker {
public:
  // `latency` is how long an idle device takes to reach a marker.
  explicit event_marker(std::vector<sycl::event> list, std::optional<std::size_t> space = {},
                        std::chrono::microseconds latency = {})
      : events{std::move(list)}, address_space{space}, latency_{latency} {}

  bool reached() override;
  bool reached_promptly() override;
  void wait() override;

  std::vector<sycl::event> events;
  const std::optional<std::size_t> address_space;  // of their context; unknown for the program's

private:
  const std::chrono::microseconds latency_;
};

// A sycl::queue. It holds the queue, so markers can be submitted for as long as any block depends
// on it.
class queue_stream final : public core::stream {
public:
  // `log` is null for a queue that the program made. `on_release` is called when nothing can reach
  // the queue any more.
  queue_stream(std::shared_ptr<context> home, sycl::queue q, std::shared_ptr<core::error_log> log,
               std::function<void()> on_release = {});
  ~queue_stream() override;

  core::marker_ptr copy(const core::byte_copy& what, core::marker* after) override;
  core::marker_ptr fill(std::span<std::byte> to, std::span<const std::byte> value,
                        core::marker* after) override;
  core::marker_ptr copy_box(const core::strided& to, const core::strided& from, std::size_t offset,
                            std::size_t bytes, core::marker* after) override;
  core::marker_ptr copy_many(std::span<const core::byte_copy> table, core::marker* after) override;
  core::marker_ptr prefetch(std::span<std::byte> memory, core::marker* after) override;
  core::marker_ptr do_nothing(core::marker* after, bool timed) override;
  void flush() override;

  // Submits a command group of the caller's.
  sycl::event submit_group(const std::function<void(sycl::handler&)>& commands);

  core::marker_ptr submit_marker() override;
  [[nodiscard]] bool is_idle() override;
  void synchronize() override;
  bool wait_for_driver() override;
  [[nodiscard]] bool has_handed_over_all() override;
  void deliver_errors() override;

  [[nodiscard]] bool is_recording() const override;
  [[nodiscard]] bool is_profiling() const override { return is_profiling_; }
  [[nodiscard]] std::weak_ptr<const void> graph() const override;
  [[nodiscard]] void* native() override;
  [[nodiscard]] void* handle() override { return &queue_; }
  [[nodiscard]] bool is_dropped() const override;

  // Work may reach the driver's stream past SYCL. Only a marker can then tell how far it is.
  std::atomic<bool> has_native_work{false};

private:
  using event_list = std::vector<sycl::event>;

  void submit_wait(core::marker& point) override;
  const event_list& events_of(core::marker* point, event_list& bridged);
  template <class Submit>
  sycl::event submit_or_explain(Submit submit);
  template <class Submit>
  core::marker_ptr command(core::marker* after, Submit submit);
  template <class Commands>
  core::marker_ptr group_after(core::marker* after, Commands commands);
  template <class Word>
  core::marker_ptr fill_words(std::span<std::byte> to, std::span<const std::byte> value,
                              core::marker* after);
  core::marker_ptr launch(core::marker* after, const detail::kernels::any& kernel);
  core::marker_ptr copy_between_host_ends(const core::byte_copy& what, core::marker* after);

  const std::shared_ptr<context> home_;
  // Workaround "events across cards" (2025.3, Level Zero): when a command depends on an event of
  // another card, the first adapter forgets what that card's in-order queue was last given, and its
  // later commands overtake. So there each device counts as a context of its own.
  const std::size_t address_space_ = home_->owner().facts().info.backend == "level_zero"
                                         ? core::address_of(home_.get())
                                         : home_->address_space();
  sycl::queue queue_;
  const bool is_profiling_;
  const std::function<void()> on_release_;
};

}  // namespace cistern::on_sycl
