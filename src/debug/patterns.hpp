#pragma once

#include <cistern/kind.hpp>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "base/size.hpp"
#include "heap/block.hpp"
#include "runtime/device_state.hpp"
#include "runtime/error_log.hpp"

namespace cistern::detail {

// Writes and reads check mode's patterns in idle memory of any kind, and waits until that is done.
// The host does it where it may touch a block whatever kernels do to the rest of its slab.
class pattern_access {
public:
  pattern_access(const sycl::context& context, const sycl::device& device, kind memory)
      : context_{context}, device_{device} {
    if (backend::has_concurrent_access(device, memory)) return;
    const auto errors = std::make_shared<error_log>(nullptr);
    errors->abandon();
    queue_.emplace(context, device, error_log::handler_for(errors),
                   sycl::property::queue::in_order{});
  }

  [[nodiscard]] bool is_beside(const context_state& home) const {
    return home.device.device == device_ && home.context == context_;
  }
  [[nodiscard]] bool works_on_host() const { return !queue_; }

  void write(core::range memory, unsigned char pattern) {
    void* const start = core::pointer_to(memory.start);
    if (queue_) {
      call_sycl("write a pattern", [&] { queue_->memset(start, pattern, memory.size).wait(); });
    } else {
      std::memset(start, pattern, memory.size);
    }
  }

  // The first address that no longer holds the pattern.
  std::optional<core::address> first_change(core::range memory, unsigned char pattern) {
    constexpr std::size_t step = 16 * core::MiB;
    std::vector<unsigned char> copy(queue_ ? std::min(step, memory.size) : 0);
    for (core::address next = memory.start; next < memory.end(); next += step) {
      const std::size_t size = std::min(step, memory.end() - next);
      const auto* bytes = static_cast<const unsigned char*>(core::pointer_to(next));
      if (queue_) {
        call_sycl("inspect a block", [&] { queue_->memcpy(copy.data(), bytes, size).wait(); });
        bytes = copy.data();
      }
      if (bytes[0] == pattern && std::memcmp(bytes, bytes + 1, size - 1) == 0) continue;
      const auto* changed = std::find_if(bytes, bytes + size, [&](auto b) { return b != pattern; });
      return next + static_cast<std::size_t>(changed - bytes);
    }
    return std::nullopt;
  }

private:
  sycl::context context_;
  sycl::device device_;
  std::optional<sycl::queue> queue_;
};

}  // namespace cistern::detail
