// The engine on a simulated device, and the kernels that tests run there.
#pragma once

#include "devices/simulated/device.hpp"
#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"
#include "engine/transfer/transfer.hpp"

namespace cistern::engine {

using core::KiB;
using core::MiB;
using queue_ptr = std::shared_ptr<queue_state>;

inline simulated::stream& stream_of(const queue_state& q) {
  return static_cast<simulated::stream&>(*q.stream);
}

class simulated_machine {
public:
  explicit simulated_machine(const simulated::device_options& options = {}) : gpu{options} {}
  simulated_machine(const simulated_machine&) = delete;
  simulated_machine& operator=(const simulated_machine&) = delete;
  ~simulated_machine() {
    device.background.wait_for_all();
    gpu.commands.run_all();
    process::get().drop_unused();
  }

  queue_ptr make_queue(bool in_order = true) {
    return std::make_shared<queue_state>(
        device.home(),
        std::make_shared<simulated::stream>(gpu, in_order, std::make_shared<core::error_log>()));
  }

  std::shared_ptr<resource> make_pool(const pool_options& options = {},
                                      kind memory = kind::device) {
    return resource::create(*device.home(), memory, options);
  }

  // These kernels are the program's own: the engine is told nothing of them.
  core::marker_ptr write(const queue_state& q, void* to, std::size_t bytes, int value,
                         const core::marker_ptr& after = {}) {
    return visit(q, to, bytes, after, [value](std::span<std::byte> part) {
      std::memset(part.data(), value, part.size());
    });
  }

  // A mismatch is one of gpu.commands.faults().
  core::marker_ptr verify(const queue_state& q, const void* at, std::size_t bytes, int value,
                          const core::marker_ptr& after = {}) {
    return visit(q, at, bytes, after, [=](std::span<std::byte> part) {
      if (is_all(part, value)) return;
      throw std::logic_error{fmt::format("the block at {} keeps its contents, {}", at, value)};
    });
  }

  static bool is_all(std::span<const std::byte> bytes, int value) {
    return bytes.front() == static_cast<std::byte>(value) &&
           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
  }

  simulated::gpu gpu;
  device_state device{gpu, machine{{&gpu}}};

private:
  core::marker_ptr visit(const queue_state& q, const void* start, std::size_t bytes,
                         const core::marker_ptr& after, auto on_part) {
    const auto kernel = [this, start, bytes, on_part] {
      for (std::size_t done = 0; done < bytes;) {
        const auto part =
            gpu.memory.bytes_at(static_cast<const std::byte*>(start) + done, bytes - done);
        on_part(part);
        done += part.size();
      }
    };
    return stream_of(q).launch(kernel, after.get());
  }
};

}  // namespace cistern::engine
