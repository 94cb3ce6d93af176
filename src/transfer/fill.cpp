// Fills and prefetches.
#include <algorithm>
#include <cstring>

#include "transfer/endpoint.hpp"
#include "transfer/kernels.hpp"
#include "transfer/sequence.hpp"

namespace cistern::transfer {
namespace {

// Copies what is done onto what is not, in steps that double until they would leave the cache.
void fill_on_host(std::byte* to, std::size_t bytes, std::span<const std::byte> value) {
  std::memmove(to, value.data(), value.size());
  for (std::size_t done = value.size(), step = done; done < bytes; done += step) {
    if (done <= 32 * core::KiB) step = done;
    std::memcpy(to + done, to, std::min(step, bytes - done));
  }
}

// Runtimes' own fills are up to two hundred times slower than memset for values wider than 4 bytes.
void fill_on_device(sequence& commands, std::byte* to, std::size_t bytes,
                    std::span<const std::byte> value) {
  if (std::ranges::all_of(value, [&](std::byte b) { return b == value.front(); })) {
    commands.submit([&](sycl::queue& q, const event_list& after) {
      return q.memset(to, std::to_integer<int>(value.front()), bytes, after);
    });
    return;
  }
  const auto fill_part = [&](std::byte* start, std::size_t length,
                             std::span<const std::byte> with) {
    commands.launch([&](sycl::handler& group) { kernels::fill(group, start, length, with); });
  };
  if (value.size() <= kernels::largest_inline_value) return fill_part(to, bytes, value);

  // Too large for a kernel's arguments: write the first element in parts, then repeat it.
  for (std::size_t done = 0; done < value.size(); done += kernels::largest_inline_value) {
    const auto part =
        value.subspan(done, std::min(kernels::largest_inline_value, value.size() - done));
    fill_part(to + done, part.size(), part);
  }
  commands.launch([&](sycl::handler& group) {
    kernels::repeat(group, to + value.size(), bytes - value.size(), value.size());
  });
}

}  // namespace

event fill(queue_state& q, region to, std::span<const std::byte> value, const event_list& after) {
  if (to.bytes == 0) return sequence{q, after}.finish();
  const endpoint end{q, to};
  end.require_local(q);

  sequence commands{q, after};
  if (end.is_pageable(q)) {
    commands.wait();
    commands.note_time();
    fill_on_host(end.start, to.bytes, value);
    commands.note_time();
  } else {
    fill_on_device(commands, end.start, to.bytes, value);
  }
  return std::move(commands).finish();
}

// Only a hint, so other kinds of memory are left where they are.
event prefetch(queue_state& q, region memory, const event_list& after) {
  if (memory.bytes == 0) return sequence{q, after}.finish();
  const endpoint end{q, memory};
  end.require_local(q);

  sequence commands{q, after};
  if (end.memory == kind::shared && backend::can_prefetch(q.home->device.device)) {
    commands.submit([&](sycl::queue& on, const event_list& events) {
      return on.prefetch(end.start, memory.bytes, events);
    });
  }
  return std::move(commands).finish();
}

}  // namespace cistern::transfer
