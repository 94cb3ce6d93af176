// What a program does with its runtime itself, beside Cistern. The tools do it through this, and so
// run on SYCL and on NVIDIA's driver alike.
#pragma once

#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"
#include "rig/kernel_bodies.hpp"

namespace cistern::cli {

using engine::device_state;
using engine::queue_state;
using queue = std::shared_ptr<queue_state>;

class target;
struct replay_setting;

// One way in to Cistern. Each member is empty if it has none of its own.
struct interface {
  std::string name;
  std::function<void(std::size_t bytes, unsigned times)> allocate_and_free;
  // Between two blocks of floats, and with a float. Both wait.
  std::function<void(float* from, float* to, std::size_t count)> copy{};
  std::function<void(float* to, std::size_t count)> fill{};
};

class rig {
public:
  // SYCL's is in a module, so that the program needs no SYCL runtime to start.
  static const rig& of(const device_state& on);
  static const rig& of(const queue_state& q) { return of(q.home->device); }

  // What the runtime's own copy and its own allocator are called.
  const char* const copy_name;
  const char* const allocator_name;

  virtual void launch(queue_state& q, const kernels::any& kernel) const = 0;
  // Also after an earlier one on any queue, unless that is null.
  virtual core::marker_ptr launch_after(queue_state& q, const kernels::any& kernel,
                                        core::marker* earlier) const = 0;
  virtual void copy(queue_state& q, void* to, const void* from, std::size_t bytes,
                    bool waits) const = 0;
  // Sets bytes to 0, and waits.
  virtual void clear(queue_state& q, void* to, std::size_t bytes) const = 0;

  [[nodiscard]] virtual bool has_graphs(const device_state& on) const = 0;
  // Records what `steps` submits, and returns what replays it on the same queue.
  virtual std::function<void()> record(const queue& q,
                                       const std::function<void()>& steps) const = 0;

  // ---- What only SYCL has. These give null or nothing on NVIDIA's driver.

  // The same one each time: some runtimes cannot drop such a queue soon after its work.
  [[nodiscard]] virtual queue out_of_order_queue(device_state& on) const = 0;
  // "cistern::queue" or "sycl::queue" for the C++ interface, or the peer "sycl-async".
  [[nodiscard]] virtual std::unique_ptr<target> make_target(std::string_view name,
                                                            const replay_setting& in) const = 0;
  [[nodiscard]] virtual std::vector<interface> cpp_interfaces(const queue& q) const = 0;

protected:
  constexpr rig(const char* copy, const char* allocator)
      : copy_name{copy}, allocator_name{allocator} {}
  ~rig() = default;
};

inline queue make_queue(device_state& on) { return queue_state::create(on.home(), {}); }

inline std::shared_ptr<engine::resource> make_pool(device_state& on,
                                                   const pool_options& options = {},
                                                   kind memory = kind::device) {
  return engine::resource::create(*on.home(), memory, options);
}

}  // namespace cistern::cli
