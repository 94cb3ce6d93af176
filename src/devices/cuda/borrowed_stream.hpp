// Streams that the program may destroy at any time between the calls that name them. These classes
// touch theirs only during such a call.
#pragma once

#include "devices/cuda/stream.hpp"

namespace cistern::on_cuda {

// One that is not capturing. Each of its commands and waits records an event, and between calls the
// latest answers for it.
class borrowed_stream final : public stream {
public:
  // The same for as long as a stream lives, and never for another. The driver refuses to say while
  // it is capturing.
  static std::uint64_t id_of(const device& on, on_cuda::handle native) {
    std::optional<context_scope> inside;
    if (core::address_of(native) == per_thread_stream) inside.emplace(on.context());
    std::uint64_t id = 0;
    cu().StreamGetId(native, &id);
    return id;
  }

  borrowed_stream(device& on, on_cuda::handle native) : stream{on, native, {}} { catch_up(); }

  // Makes markers cover the program's own work so far. A free must begin with this.
  void catch_up() { do_nothing(nullptr, false); }

  core::marker_ptr submit_marker() override { return latest_.copy(); }
  [[nodiscard]] bool is_recording() const override { return false; }

private:
  [[nodiscard]] bool can_tell_if_idle() const override { return false; }
  void note_wait() override { catch_up(); }
};

// One that is capturing, for a single call. All its work goes into the graph, which holds the
// blocks that it frees. So it has nothing to wait for itself.
class captured_stream final : public stream {
public:
  captured_stream(device& on, on_cuda::handle native)
      : stream{on, native, {}}, graph_{stream::graph()} {}

  core::marker_ptr submit_marker() override { return std::make_shared<no_work>(); }
  [[nodiscard]] bool is_idle() override { return true; }
  [[nodiscard]] bool is_recording() const override { return has_owner; }
  [[nodiscard]] std::weak_ptr<const void> graph() const override { return graph_; }

private:
  struct no_work final : core::marker {
    bool reached() override { return true; }
    void wait() override {}
  };

  const std::weak_ptr<const void> graph_;
};

}  // namespace cistern::on_cuda
