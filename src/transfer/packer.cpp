#include "transfer/packer.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "transfer/contiguous.hpp"
#include "transfer/engine.hpp"
#include "transfer/settings.hpp"
#include "transfer/streaming.hpp"

namespace cistern::transfer {
namespace {

// From this size a copy of its own costs little beside its bytes.
constexpr std::size_t large_piece = 256 * core::KiB;
constexpr std::size_t bytes_per_group = 16 * core::KiB;

constexpr std::size_t pinned_alignment = 16;

// Waking a thread is slow, so one is woken only for this much. It takes this many pieces at a time.
constexpr std::size_t bytes_per_thread = 192 * core::KiB;
constexpr std::size_t pieces_per_turn = 16;

std::size_t threads_for(const queue_state& q, std::size_t bytes, const transfer_options& limits) {
  return std::clamp<std::size_t>(bytes / bytes_per_thread, 1, copying_threads(q, limits));
}

// The caller is about to read what it downloads, so that stays in the cache.
void plain_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void copy_on_host(std::span<const kernel_set::piece> pieces, auto copy, core::thread_pool& helpers,
                  std::size_t threads) {
  const std::size_t turns = core::divide_up(pieces.size(), pieces_per_turn);
  helpers.share(threads, turns, [&](std::size_t turn) {
    const auto rest = pieces.subspan(turn * pieces_per_turn);
    for (const kernel_set::piece& p : rest.first(std::min(pieces_per_turn, rest.size())))
      copy(p.to, p.from, p.bytes);
    core::finish_streaming();
  });
}

}  // namespace

void packer::expect(const queue_state& q, std::span<const piece> pieces) {
  std::size_t to_pack = 0;
  for (const auto& [from, to] : pieces) {
    if (to.bytes < large_piece && (from.memory == kind::host) != (to.memory == kind::host))
      to_pack += to.bytes;
  }
  const transfer_options limits = settings();
  const std::size_t threads = threads_for(q, std::min(to_pack, engine::round_size(limits)), limits);
  if (threads > 1 && q.home->device.can_stage) engine::of(q).helpers.wake(threads);
}

packer::packer(queue_state& q, sequence& commands, std::size_t pieces)
    : queue_{q},
      commands_{commands},
      kernels_{q.home->device.can_stage ? kernels_for(q.home->device) : nullptr},
      limits_{settings()},
      round_size_{engine::round_size(limits_)} {
  entries_.reserve(std::min(pieces, round_size_ / sizeof(kernel_set::piece)));
}

void packer::add(const kernel_set::piece& p, bool from_pageable, bool to_pageable) {
  if (from_pageable && to_pageable) {
    std::memcpy(p.to, p.from, p.bytes);
    return;
  }
  const bool pageable = from_pageable || to_pageable;
  if (p.bytes >= large_piece || kernels_ == nullptr) {
    if (pageable) {
      copy_pageable(queue_, commands_, p,
                    from_pageable ? core::direction::upload : core::direction::download);
    } else {
      copy_directly(queue_, commands_, p);
    }
    must_wait_ = must_wait_ || pageable;
    return;
  }

  const route if_pageable = from_pageable ? route::packed : route::unpacked;
  for (std::size_t done = 0; done < p.bytes; done += bytes_per_group) {
    const std::size_t bytes = std::min(bytes_per_group, p.bytes - done);
    const std::size_t cost =
        sizeof(kernel_set::piece) + (pageable ? core::round_up(bytes, pinned_alignment) : 0);
    if (pinned_bytes_ + cost > round_size_) flush();
    entries_.push_back(
        {{p.to + done, p.from + done, bytes}, pageable ? if_pageable : route::direct});
    pinned_bytes_ += cost;
  }
}

void packer::flush() {
  if (!entries_.empty())
    engine::of(queue_).with_round(limits_, [&](pinned_block& block) { send_round(block); });
  if (std::exchange(must_wait_, false)) commands_.wait();
}

// The pinned block holds the pageable ends' bytes, and then the kernel's table.
void packer::send_round(pinned_block& block) {
  const std::span pinned = block.bytes.first(pinned_bytes_);
  const std::size_t table_bytes = entries_.size() * sizeof(kernel_set::piece);
  const std::span table{reinterpret_cast<kernel_set::piece*>(pinned.last(table_bytes).data()),
                        entries_.size()};
  std::vector<kernel_set::piece> packing;
  std::vector<kernel_set::piece> unpacking;
  packing.reserve(entries_.size());
  std::byte* next = pinned.data();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    auto [p, way] = entries_[i];
    if (way == route::packed) packing.push_back({next, std::exchange(p.from, next), p.bytes});
    if (way == route::unpacked) unpacking.push_back({std::exchange(p.to, next), next, p.bytes});
    if (way != route::direct) next += core::round_up(p.bytes, pinned_alignment);
    std::construct_at(&table[i], p);
  }

  const std::size_t threads = threads_for(queue_, pinned_bytes_, limits_);
  copy_on_host(packing, core::stream_copy, engine::of(queue_).helpers, threads);
  commands_.submit([&](sycl::queue& q, const event_list& after) {
    block.last_use = q.submit([&](sycl::handler& group) {
      group.depends_on(after);
      kernels_->copy_pieces(group, table);
    });
    return *block.last_use;
  });
  unpacking.empty() ? backend::flush() : commands_.wait_quietly();
  copy_on_host(unpacking, plain_copy, engine::of(queue_).helpers, threads);

  entries_.clear();
  pinned_bytes_ = 0;
  must_wait_ = must_wait_ || !unpacking.empty();
}

}  // namespace cistern::transfer
