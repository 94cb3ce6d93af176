#pragma once

#include "device/stream.hpp"
#include "devices/simulated/scheduler.hpp"

namespace cistern::simulated {

class gpu;

// A queue on a simulated device. Its kernels are functions, which reach memory by gpu::move().
class stream final : public core::stream {
public:
  using kernel = std::function<void()>;
  using recorded_graph = std::vector<kernel>;

  stream(gpu& on, bool in_order, std::shared_ptr<core::error_log> log);

  core::marker_ptr launch(kernel body, core::marker* after = nullptr);
  // The failure reaches deliver_errors() once the work so far has run.
  void fail(const std::exception_ptr& failure);

  void begin_recording();
  std::shared_ptr<const recorded_graph> end_recording();
  void replay(const recorded_graph& graph);

  core::marker_ptr copy(const core::byte_copy& what, core::marker* after) override;
  core::marker_ptr fill(std::span<std::byte> to, std::span<const std::byte> value,
                        core::marker* after) override;
  core::marker_ptr copy_box(const core::strided& to, const core::strided& from, std::size_t offset,
                            std::size_t bytes, core::marker* after) override;
  core::marker_ptr copy_many(std::span<const core::byte_copy> table, core::marker* after) override;
  core::marker_ptr prefetch(std::span<std::byte> memory, core::marker* after) override;
  core::marker_ptr do_nothing(core::marker* after, bool timed) override;

  core::marker_ptr submit_marker() override;
  bool is_idle() override;
  void synchronize() override;
  void deliver_errors() override;

  [[nodiscard]] bool is_recording() const override { return is_recording_; }
  [[nodiscard]] std::weak_ptr<const void> graph() const override { return graph_; }
  void* native() override;

private:
  void submit_wait(core::marker& point) override;

  gpu& device_;
  std::mutex mutex_;
  std::vector<scheduler::command_ptr> unfinished_;  // with all that they follow
  std::vector<scheduler::command_ptr> awaited_;     // by every later command
  std::vector<std::pair<core::marker_ptr, std::exception_ptr>> failures_;
  std::shared_ptr<recorded_graph> graph_;
  std::atomic<bool> is_recording_{false};
};

}  // namespace cistern::simulated
