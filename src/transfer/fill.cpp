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

void set_bytes(sequence& commands, std::byte* to, std::byte value, std::size_t bytes) {
  commands.submit([&](sycl::queue& q, const event_list& after) {
    return q.memset(to, std::to_integer<int>(value), bytes, after);
  });
}

// A copy from the host would have to wait for the value, so the first element is set byte by byte.
void fill_by_copies(sequence& commands, std::byte* to, std::size_t bytes,
                    std::span<const std::byte> value) {
  for (std::size_t i = 0; i < value.size(); ++i) set_bytes(commands, to + i, value[i], 1);
  for (std::size_t done = value.size(); done < bytes; done *= 2)
    commands.copy(to + done, to, std::min(done, bytes - done));
}

// Runtimes' own fills are up to two hundred times slower than memset for values wider than 4 bytes.
void fill_by_kernels(const kernel_set& kernels, sequence& commands, std::byte* to,
                     std::size_t bytes, std::span<const std::byte> value) {
  constexpr std::size_t most = kernel_set::largest_inline_value;
  const auto fill_part = [&](std::byte* start, std::size_t length,
                             std::span<const std::byte> with) {
    commands.launch([&](sycl::handler& group) { kernels.fill(group, start, length, with); });
  };
  if (value.size() <= most) return fill_part(to, bytes, value);

  // Too large for a kernel's arguments: write the first element in parts, then repeat it.
  for (std::size_t done = 0; done < value.size(); done += most) {
    const auto part = value.subspan(done, std::min(most, value.size() - done));
    fill_part(to + done, part.size(), part);
  }
  commands.launch([&](sycl::handler& group) {
    kernels.repeat(group, to + value.size(), bytes - value.size(), value.size());
  });
}

}  // namespace

event fill(queue_state& q, region to, std::span<const std::byte> value, const event_list& after) {
  if (to.bytes == 0) return sequence{q, after}.finish();
  const endpoint end{q, to};
  end.require_local(q);

  sequence commands{q, after};
  const kernel_set* const kernels = kernels_for(q.home->device);
  // Without kernels a fill is made of copies, which a runtime may not keep in order on the host.
  if (end.is_pageable(q) || (kernels == nullptr && end.is_host_accessible(q) &&
                             !backend::orders_host_copies(q.home->device.device))) {
    commands.wait();
    commands.note_time();
    fill_on_host(end.start, to.bytes, value);
    commands.note_time();
  } else if (std::ranges::all_of(value, [&](std::byte b) { return b == value.front(); })) {
    set_bytes(commands, end.start, value.front(), to.bytes);
  } else if (kernels != nullptr) {
    fill_by_kernels(*kernels, commands, end.start, to.bytes, value);
  } else {
    fill_by_copies(commands, end.start, to.bytes, value);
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
