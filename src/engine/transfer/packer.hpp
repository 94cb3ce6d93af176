#pragma once

#include "engine/transfer/transfer.hpp"

namespace cistern::engine {

// Turns many small copies into few kernels. Pageable ends pass through the stager's pinned memory,
// which the kernel reads and writes in place.
class packer {
public:
  // Threads take longer to wake than a batch takes to check, so call this before checking it.
  static void expect(const queue_state& q, std::span<const piece> pieces);

  // The queue's earlier work must have finished.
  packer(queue_state& q, sequence& commands, std::size_t pieces);

  void add(const core::byte_copy& p, bool from_pageable, bool to_pageable);

  // Returns when every pageable source has been read and every pageable destination written.
  void flush();

private:
  enum class handling : std::uint8_t { direct, packed, unpacked };
  struct entry {
    core::byte_copy piece;
    handling way;
  };

  void send_round(pinned_block& block);

  queue_state& queue_;
  sequence& commands_;
  const bool can_pack_;
  const transfer_options limits_;
  const std::size_t round_size_;
  std::vector<entry> entries_;
  std::size_t pinned_bytes_ = 0;
  bool must_wait_ = false;
};

}  // namespace cistern::engine
