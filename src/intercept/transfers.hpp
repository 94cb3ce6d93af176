// An unmodified program's copies and fills, where Cistern's are faster and nobody can tell.
//
// A fill becomes a kernel in the program's own command group. Of a copy, the runtime gets the last
// byte, and so orders it and gives its event. Once that byte is through, Cistern copies the rest
// before the program's call returns.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "intercept/arenas.hpp"

namespace cistern::intercept {

class transfers {
public:
  enum class mode : std::uint8_t { off, automatic, on };
  transfers(arena_list& arenas, mode how) : arenas_{arenas}, mode_{how} {}

  [[nodiscard]] bool takes(const sycl::queue& q, const copy_request& c) {
    const auto holder = device_end(c);
    if (!holder || !serves(q, *holder)) return false;
    const void* const host = holder->blocks.owns(c.to) ? c.from : c.to;
    if (sycl::get_pointer_type(host, holder->context) != sycl::usm::alloc::unknown) return false;
    return mode_ == mode::on || (bytes_seen_ += c.bytes) >= worth_starting;
  }

  // The last byte may be held back by something that waits for this thread. So after as long as the
  // runtime's own copy would take, the runtime gets the rest too.
  void finish(sycl::queue q, const copy_request& c, sycl::event& last_byte) const {
    constexpr std::size_t bytes_per_microsecond = 8000;
    const std::size_t rest = c.bytes - 1;
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::microseconds{rest / bytes_per_microsecond};
    while (!has_finished(last_byte) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    if (!has_finished(last_byte) || !copy_now(c, rest))
      last_byte = q.memcpy(c.to, c.from, rest, last_byte);
  }

  // Drivers have fast fills of their own for values of 1, 2 and 4 bytes.
  bool fill(const sycl::queue& q, sycl::handler& group, const fill_request& f) const {
    if (f.value_size == 0 || 4 % f.value_size == 0 || f.count > SIZE_MAX / f.value_size)
      return false;
    const auto holder = arenas_.holder_of(f.to);
    return holder && serves(q, *holder) &&
           hosting::fill(group, holder->device, f.to, f.count * f.value_size,
                         {static_cast<const std::byte*>(f.value), f.value_size});
  }

private:
  // Pinning the ring takes up to 25 ms, which is what staging saves on this many bytes.
  static constexpr std::size_t worth_starting = std::size_t{256} << 20U;

  static bool has_finished(const sycl::event& e) {
    return e.get_info<sycl::info::event::command_execution_status>() ==
           sycl::info::event_command_status::complete;
  }

  [[nodiscard]] bool serves(const sycl::queue& q, const arena& holder) const {
    return (mode_ == mode::on || (mode_ == mode::automatic && !holder.device.is_cpu())) &&
           q.get_device() == holder.device && q.get_context() == holder.context &&
           hosting::is_unobserved(q);
  }

  [[nodiscard]] std::shared_ptr<arena> device_end(const copy_request& c) const {
    auto holder = arenas_.holder_of(c.to);
    if (!holder) holder = arenas_.holder_of(c.from);
    return holder && holder->blocks.memory_kind() == kind::device ? holder : nullptr;
  }

  // False for what Cistern would refuse, such as a copy that overruns its block.
  [[nodiscard]] bool copy_now(const copy_request& c, std::size_t bytes) const {
    const auto holder = device_end(c);
    if (!holder) return false;
    try {
      untyped::copy(holder->quiet,
                    untyped::piece{{const_cast<void*>(c.from), bytes}, {c.to, bytes}}, {},
                    untyped::completion::all);
      return true;
    } catch (const error&) {
      return false;
    }
  }

  arena_list& arenas_;
  const mode mode_;
  std::atomic<std::size_t> bytes_seen_{0};
};

}  // namespace cistern::intercept
