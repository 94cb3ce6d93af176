#include "engine/transfer/packer.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "engine/device_state.hpp"
#include "engine/transfer/route.hpp"
#include "engine/transfer/settings.hpp"
#include "engine/transfer/streaming.hpp"

namespace cistern::engine {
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

void copy_on_host(std::span<const core::byte_copy> pieces, auto copy, core::thread_pool& helpers,
                  std::size_t threads) {
  const std::size_t turns = core::divide_up(pieces.size(), pieces_per_turn);
  helpers.share(threads, turns, [&](std::size_t turn) {
    const auto rest = pieces.subspan(turn * pieces_per_turn);
    for (const core::byte_copy& p : rest.first(std::min(pieces_per_turn, rest.size())))
      copy(p.to, p.from, p.bytes);
    core::finish_streaming();
  });
}

}  // namespace

void packer::expect(const queue_state& q, std::span<const piece> pieces) {
  const auto may_be_pageable = [](region r) { return r.memory.value_or(kind::host) == kind::host; };
  std::size_t to_pack = 0;
  for (const auto& [from, to] : pieces) {
    if (to.bytes < large_piece && may_be_pageable(from) != may_be_pageable(to)) to_pack += to.bytes;
  }
  const transfer_options limits = transfer_settings();
  const std::size_t threads = threads_for(q, std::min(to_pack, stager::round_size(limits)), limits);
  if (threads > 1 && q.home->device.facts.shares_pinned_allocations)
    q.home->staging.helpers.wake(threads);
}

packer::packer(queue_state& q, sequence& commands, std::size_t pieces)
    : queue_{q},
      commands_{commands},
      can_pack_{q.home->device.facts.shares_pinned_allocations && q.home->device.api.has_kernels()},
      limits_{transfer_settings()},
      round_size_{stager::round_size(limits_)} {
  entries_.reserve(std::min(pieces, round_size_ / sizeof(core::byte_copy)));
}

void packer::add(const core::byte_copy& p, bool from_pageable, bool to_pageable) {
  if (from_pageable && to_pageable) {
    std::memcpy(p.to, p.from, p.bytes);
    return;
  }
  const bool pageable = from_pageable || to_pageable;
  if (p.bytes >= large_piece || !can_pack_) {
    const auto way = from_pageable ? core::direction::upload : core::direction::download;
    run(queue_, commands_, p, pageable ? route_for_pageable(queue_, p, way) : route{});
    must_wait_ = must_wait_ || pageable;
    return;
  }

  const handling if_pageable = from_pageable ? handling::packed : handling::unpacked;
  for (std::size_t done = 0; done < p.bytes; done += bytes_per_group) {
    const std::size_t bytes = std::min(bytes_per_group, p.bytes - done);
    const std::size_t cost =
        sizeof(core::byte_copy) + (pageable ? core::round_up(bytes, pinned_alignment) : 0);
    if (pinned_bytes_ + cost > round_size_) flush();
    entries_.push_back(
        {{p.to + done, p.from + done, bytes}, pageable ? if_pageable : handling::direct});
    pinned_bytes_ += cost;
  }
}

void packer::flush() {
  try {
    if (!entries_.empty())
      queue_.home->staging.with_round(limits_, [&](pinned_block& block) { send_round(block); });
  } catch (const out_of_memory&) {  // nothing can be pinned, and half a batch must not be lost
    for (const entry& e : entries_) commands_.copy(e.piece);
    must_wait_ = true;
  }
  entries_.clear();
  pinned_bytes_ = 0;
  if (std::exchange(must_wait_, false)) commands_.wait();
}

// The pinned block holds the pageable ends' bytes, and then the kernel's table.
void packer::send_round(pinned_block& block) {
  const std::span pinned = block.bytes.first(pinned_bytes_);
  const std::size_t table_bytes = entries_.size() * sizeof(core::byte_copy);
  const std::span table{reinterpret_cast<core::byte_copy*>(pinned.last(table_bytes).data()),
                        entries_.size()};
  std::vector<core::byte_copy> packing;
  std::vector<core::byte_copy> unpacking;
  packing.reserve(entries_.size());
  std::byte* next = pinned.data();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    auto [p, way] = entries_[i];
    if (way == handling::packed) packing.push_back({next, std::exchange(p.from, next), p.bytes});
    if (way == handling::unpacked) unpacking.push_back({std::exchange(p.to, next), next, p.bytes});
    if (way != handling::direct) next += core::round_up(p.bytes, pinned_alignment);
    std::construct_at(&table[i], p);
  }

  const std::size_t threads = threads_for(queue_, pinned_bytes_, limits_);
  copy_on_host(packing, core::stream_copy, queue_.home->staging.helpers, threads);
  block.last_use =
      commands_.submit(&core::stream::copy_many, std::span<const core::byte_copy>{table});
  // No asynchronous handler may run here, under the stager's lock.
  unpacking.empty() ? queue_.stream->flush() : block.last_use->wait();
  copy_on_host(unpacking, plain_copy, queue_.home->staging.helpers, threads);

  must_wait_ = must_wait_ || !unpacking.empty();
}

}  // namespace cistern::engine
