#pragma once

#include <cistern/detail/kernel_bodies.hpp>

#include "devices/cuda/device.hpp"

namespace cistern::on_cuda {

// The module of <cistern/detail/kernel_bodies.hpp>.
extern const char* const library_ptx;

// Whether a stream is capturing a graph. The legacy one never is.
bool is_capturing(const device& on, handle stream);

// A CUDA stream. The driver reports a kernel's fault from whichever call comes next, so there are
// no asynchronous errors to deliver.
class stream : public core::stream {
public:
  // A new one, which does not wait for the legacy stream.
  stream(device& on, std::shared_ptr<core::error_log> log);
  // The program's. The per-thread default stream is that of the calling thread.
  stream(device& on, on_cuda::handle native, std::function<void()> on_release);
  ~stream() override;

  // Runs a variant of kernel bodies, from the module that they were compiled into. Without a
  // marker, it is the program's own work: see native().
  void launch(const char* ptx, const auto& kernel) {
    std::visit([&](const auto& body) { launch(ptx, body.name, &body, body.items); }, kernel);
  }

  core::marker_ptr launch_after(core::marker* after, const char* ptx, const auto& kernel) {
    return command(after, [&] { launch(ptx, kernel); });
  }

  core::marker_ptr copy(const core::byte_copy& what, core::marker* after) override;
  core::marker_ptr fill(std::span<std::byte> to, std::span<const std::byte> value,
                        core::marker* after) override;
  core::marker_ptr copy_box(const core::strided& to, const core::strided& from, std::size_t offset,
                            std::size_t bytes, core::marker* after) override;
  core::marker_ptr copy_many(std::span<const core::byte_copy> table, core::marker* after) override;
  core::marker_ptr prefetch(std::span<std::byte> memory, core::marker* after) override;
  core::marker_ptr do_nothing(core::marker* after, bool timed) override;

  core::marker_ptr submit_marker() override;
  [[nodiscard]] bool is_idle() override;
  [[nodiscard]] bool has_finished_all() const override;
  void synchronize() override;

  [[nodiscard]] bool is_recording() const override;
  [[nodiscard]] std::weak_ptr<const void> graph() const override;
  [[nodiscard]] void* native() override;

  // The driver's name for it on this thread.
  [[nodiscard]] on_cuda::handle name() const;

  device& card;

protected:
  // The legacy stream also stands for the streams that it would wait for. Only an event is sure to
  // cover those.
  [[nodiscard]] virtual bool can_tell_if_idle() const { return !is_legacy(); }
  virtual void note_wait() {
    latest_.with([](core::marker_ptr& latest) { latest.reset(); });
  }

  // The event behind the latest command. Null if a wait has come since.
  mutable core::guarded<core::marker_ptr> latest_;

private:
  void submit_wait(core::marker& point) final;
  void launch(const char* ptx, const char* entry_point, const void* body, std::size_t items);
  core::marker_ptr command(core::marker* after, auto submit) {
    const context_scope inside = card.enter();
    if (after != nullptr) follow_on_device(*after);
    submit();
    return record();
  }
  core::marker_ptr record();
  bool follow_on_device(core::marker& point);
  [[nodiscard]] bool is_legacy() const { return core::address_of(name()) <= legacy_stream; }

  on_cuda::handle const native_;
  const std::uint64_t thread_ = 0;  // whose default stream it is, if any's
  const std::function<void()> on_release_;
  // Until then it has only the commands of this class, and is not capturing. That saves questions.
  std::atomic<bool> program_has_it_;
  // One user object for each capture, since each makes every launch slower.
  mutable core::guarded<std::pair<std::uint64_t, std::weak_ptr<const void>>> capture_and_graph_;
};

}  // namespace cistern::on_cuda
