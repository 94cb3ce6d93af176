#include "transfer/packer.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "transfer/contiguous.hpp"
#include "transfer/engine.hpp"
#include "transfer/streaming.hpp"

namespace cistern::detail {
namespace {

// From this size a copy of its own costs little beside its bytes.
constexpr std::size_t large_piece = 256 * core::KiB;
constexpr std::size_t bytes_per_group = 16 * core::KiB;

// The device works on one round while the host packs the next.
constexpr std::size_t largest_round = 384 * core::KiB;
constexpr std::size_t pinned_alignment = 16;

}  // namespace

packer::packer(queue_state& q, sequence& commands)
    : queue_{q}, commands_{commands}, pinned_limit_{get_transfer_options().pinned_bytes} {}

void packer::add(const kernels::piece& p, bool from_pageable, bool to_pageable) {
  if (from_pageable && to_pageable) {
    std::memcpy(p.to, p.from, p.bytes);
    return;
  }
  const bool pageable = from_pageable || to_pageable;
  if (p.bytes >= large_piece || !queue_.home->device.info.pinned_memory) {
    if (pageable && is_worth_staging(queue_, p.bytes)) {
      copy_staged(queue_, commands_, p,
                  from_pageable ? core::direction::upload : core::direction::download);
    } else {
      commands_.copy(p.to, p.from, p.bytes);
    }
    must_wait_ = must_wait_ || pageable;
    return;
  }

  const route if_pageable = from_pageable ? route::packed : route::unpacked;
  for (std::size_t done = 0; done < p.bytes; done += bytes_per_group) {
    const std::size_t bytes = std::min(bytes_per_group, p.bytes - done);
    const std::size_t cost =
        sizeof(kernels::piece) + (pageable ? core::round_up(bytes, pinned_alignment) : 0);
    if (pinned_bytes_ + cost > std::min(largest_round, pinned_limit_ / 2)) flush();
    entries_.push_back(
        {{p.to + done, p.from + done, bytes}, pageable ? if_pageable : route::direct});
    pinned_bytes_ += cost;
  }
}

void packer::flush() {
  if (!entries_.empty()) {
    const engine::lease lease{queue_, pinned_bytes_, pinned_limit_};
    const std::size_t table_bytes = entries_.size() * sizeof(kernels::piece);
    const std::span table{
        reinterpret_cast<kernels::piece*>(lease.pinned().last(table_bytes).data()),
        entries_.size()};
    std::byte* next = lease.pinned().data();
    bool unpacks = false;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      auto [piece, way] = entries_[i];
      if (way == route::packed)
        core::stream_copy(next, std::exchange(piece.from, next), piece.bytes);
      if (way == route::unpacked) piece.to = next;
      if (way != route::direct) next += core::round_up(piece.bytes, pinned_alignment);
      unpacks = unpacks || way == route::unpacked;
      std::construct_at(&table[i], piece);
    }
    core::finish_streaming();

    commands_.submit([&](sycl::queue& q, const event_list& after) {
      return kernels::copy_pieces(q, after, table);
    });
    unpacks ? commands_.wait_quietly() : portability::flush();
    for (std::size_t i = 0; unpacks && i < entries_.size(); ++i) {
      if (entries_[i].way == route::unpacked)
        std::memcpy(entries_[i].piece.to, table[i].to, table[i].bytes);
    }
    entries_.clear();
    pinned_bytes_ = 0;
    must_wait_ = must_wait_ || unpacks;
  }
  if (std::exchange(must_wait_, false)) commands_.wait();
}

}  // namespace cistern::detail
