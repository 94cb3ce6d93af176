#pragma once

#include "base/size.hpp"
#include "engine/transfer/stager.hpp"

namespace cistern::engine {

class sequence;

// Pinned memory through which the calling thread makes small pageable copies, in the order of their
// own queue. An upload need not wait for that queue, since its source has been read. Thread-safe.
class bounce_buffer {
public:
  static constexpr std::size_t largest_copy = 256 * core::KiB;

  explicit bounce_buffer(core::memory_source& pinned) : source_{pinned} {}
  bounce_buffer(const bounce_buffer&) = delete;
  bounce_buffer& operator=(const bounce_buffer&) = delete;
  ~bounce_buffer();

  // Returns once the pageable end has been read or written. False, with nothing copied, if another
  // copy has the buffer, if uploads fill it, or if no memory can be pinned.
  bool copy(sequence& commands, core::direction way, const core::byte_copy& what);

  // Gives the pinned memory back, unless it is in use, and returns its size.
  std::size_t trim();

private:
  static constexpr std::size_t capacity = 2 * core::MiB;
  static constexpr std::size_t most_uploads = 1024;

  // A position counts bytes through all laps of the buffer.
  struct upload {
    std::size_t position;
    core::marker_ptr done;
  };

  bool retire_oldest();
  bool make_room(std::size_t end);

  core::memory_source& source_;
  std::atomic_flag is_taken_;  // no mutex: an error handler may come back here, and nobody waits
  std::optional<pinned_block> block_;
  std::size_t next_ = 0;
  std::deque<upload> uploads_;  // oldest first
};

}  // namespace cistern::engine
