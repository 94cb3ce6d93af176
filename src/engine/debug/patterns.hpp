#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "base/size.hpp"
#include "device/device.hpp"

namespace cistern::engine {

inline std::span<std::byte> bytes_of(core::range memory) {
  return {static_cast<std::byte*>(core::pointer_to(memory.start)), memory.size};
}

// Writes and reads check mode's patterns in idle memory of any kind, and waits until that is done.
// The host does it where it may touch a block whatever kernels do to the rest of its slab.
class pattern_access {
public:
  pattern_access(core::context_api& context, kind memory) {
    if (context.owner().facts().allows_concurrent_access(memory)) return;
    stream_ = context.make_stream({}, std::make_shared<core::error_log>());
    stream_->errors->abandon();
  }

  [[nodiscard]] bool works_on_host() const { return !stream_; }

  void write(core::range memory, std::byte pattern) {
    if (memory.size == 0) return;
    if (stream_) return stream_->fill(bytes_of(memory), {&pattern, 1}, nullptr)->wait();
    std::memset(core::pointer_to(memory.start), std::to_integer<int>(pattern), memory.size);
  }

  // The first address that no longer holds the pattern.
  std::optional<core::address> first_change(core::range memory, std::byte pattern) {
    constexpr std::size_t step = 16 * core::MiB;
    std::vector<std::byte> copy(stream_ ? std::min(step, memory.size) : 0);
    for (core::address next = memory.start; next < memory.end(); next += step) {
      const std::size_t size = std::min(step, memory.end() - next);
      const std::byte* bytes = bytes_of({next, size}).data();
      if (stream_) {
        stream_->copy({copy.data(), bytes, size}, nullptr)->wait();
        bytes = copy.data();
      }
      if (bytes[0] == pattern && std::memcmp(bytes, bytes + 1, size - 1) == 0) continue;
      const auto* changed = std::find_if(bytes, bytes + size, [&](auto b) { return b != pattern; });
      return next + static_cast<std::size_t>(changed - bytes);
    }
    return std::nullopt;
  }

private:
  std::shared_ptr<core::stream> stream_;
};

}  // namespace cistern::engine
