// Fills and prefetches.
#include <algorithm>
#include <cstring>

#include "engine/device_state.hpp"
#include "engine/transfer/endpoint.hpp"

namespace cistern::engine {
namespace {

// Copies what is done onto what is not, in steps that double until they would leave the cache.
void fill_on_host(std::span<std::byte> to, std::span<const std::byte> value) {
  std::memmove(to.data(), value.data(), value.size());
  for (std::size_t done = value.size(), step = done; done < to.size(); done += step) {
    if (done <= 32 * core::KiB) step = done;
    std::memcpy(to.data() + done, to.data(), std::min(step, to.size() - done));
  }
}

// For a value that is wider than the device can repeat. A copy from the host would have to wait for
// the value, so the first element is set by narrower fills.
void set_by_parts(sequence& commands, std::span<std::byte> to, std::span<const std::byte> value,
                  std::size_t widest) {
  for (std::size_t done = 0; done < value.size(); done += widest) {
    const auto part = value.subspan(done, std::min(widest, value.size() - done));
    commands.submit(&core::stream::fill, to.subspan(done, part.size()), part);
  }
}

void repeat_by_doubling(sequence& commands, std::span<std::byte> to, std::size_t done) {
  for (; done < to.size(); done *= 2)
    commands.copy({to.data() + done, to.data(), std::min(done, to.size() - done)});
}

// On a CPU, compiling the kernel takes a second. A short fill needs none, and copies do the rest as
// fast, unless there is enough for every core.
std::size_t bytes_to_fill_at_once(const device_state& on, std::size_t bytes, std::size_t value) {
  if (!on.is_cpu || value == 1 || bytes >= 64 * core::MiB) return bytes;
  return std::min(bytes, core::stream::short_fill / value * value);
}

}  // namespace

submitted fill(queue_state& q, region to, std::span<const std::byte> value,
               core::marker_ptr after) {
  if (value.empty() || to.bytes % value.size() != 0) {
    throw invalid_argument{
        fmt::format("cannot fill {} bytes with values of {} bytes", to.bytes, value.size())};
  }
  if (to.bytes == 0) return sequence{q, std::move(after)}.finish();
  const endpoint end{q, to};
  end.require_local();
  const std::span target{end.start, to.bytes};
  if (std::ranges::all_of(value, [&](std::byte b) { return b == value.front(); }))
    value = value.first(1);

  sequence commands{q, std::move(after)};
  const std::size_t widest = value.size() == 1 ? 1 : q.home->device.api.widest_fill();
  if (end.is_pageable()) {
    commands.on_host([&] { fill_on_host(target, value); });
  } else if (value.size() <= widest) {
    const std::size_t first = bytes_to_fill_at_once(q.home->device, to.bytes, value.size());
    commands.submit(&core::stream::fill, target.first(first), value);
    repeat_by_doubling(commands, target, first);
  } else {
    set_by_parts(commands, target, value, widest);
    repeat_by_doubling(commands, target, value.size());
  }
  return std::move(commands).finish();
}

// Only a hint, so other kinds of memory are left where they are.
submitted prefetch(queue_state& q, region memory, core::marker_ptr after) {
  if (memory.bytes == 0) return sequence{q, std::move(after)}.finish();
  const endpoint end{q, memory};
  end.require_local();
  sequence commands{q, std::move(after)};
  if (end.memory == kind::shared)
    commands.submit(&core::stream::prefetch, std::span{end.start, memory.bytes});
  return std::move(commands).finish();
}

}  // namespace cistern::engine
