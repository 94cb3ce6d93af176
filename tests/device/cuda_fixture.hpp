#pragma once

#include "device/fixture.hpp"
#include "devices/cuda/stream.hpp"
#include "replay/pool_targets.hpp"

namespace cistern::cli {

using on_cuda::cu;
using on_cuda::handle;

// What only a device of NVIDIA's driver does. The test plays a CUDA program: the card's context is
// current, and it has streams of its own.
class on_driver : public on_device {
protected:
  void SetUp() override {
    if (on.info.runtime != "driver") GTEST_SKIP() << "this is not a device of NVIDIA's driver";
    cu().CtxSetCurrent(card().context());
  }
  void TearDown() override {
    on_device::TearDown();
    if (on.info.runtime == "driver") cu().CtxSetCurrent(nullptr);
  }

  [[nodiscard]] on_cuda::device& card() const { return static_cast<on_cuda::device&>(on.api); }

  static handle make_stream() {
    handle made = nullptr;
    cu().StreamCreate(&made, 1);  // non-blocking
    return made;
  }

  // For launching the test's kernels there.
  [[nodiscard]] queue over(handle stream) const {
    return queue_state::over_native(on.home(), stream, {});
  }

  // Until its end, the default pool holds just one block of `count` words.
  static constexpr std::size_t count = 5 * MiB;
  [[nodiscard]] std::unique_ptr<as_default_pools> room_for_one_block() {
    replay_setting in{on, 0};
    in.pools = {plain_pool(32 * MiB)};
    return std::make_unique<as_default_pools>(in);
  }

  handle const per_thread = core::pointer_to(on_cuda::per_thread_stream);
};

}  // namespace cistern::cli
