#include "engine/transfer/bounce_buffer.hpp"

#include <cstring>

#include "base/finally.hpp"
#include "engine/transfer/sequence.hpp"
#include "engine/transfer/streaming.hpp"

namespace cistern::engine {

bounce_buffer::~bounce_buffer() {
  if (core::exiting) return;
  for (const upload& u : uploads_) core::warn_on_failure([&] { u.done->wait(); });
}

bool bounce_buffer::retire_oldest() {
  if (!uploads_.front().done->reached()) return false;
  uploads_.pop_front();
  return true;
}

bool bounce_buffer::make_room(std::size_t end) try {
  if (!block_) block_.emplace(source_, capacity);
  while (!uploads_.empty() &&
         (end - uploads_.front().position > capacity || uploads_.size() == most_uploads)) {
    if (!retire_oldest()) return false;
  }
  return true;
} catch (const out_of_memory&) {
  return false;
}

bool bounce_buffer::copy(sequence& commands, core::direction way, const core::byte_copy& what) {
  if (is_taken_.test_and_set()) return false;
  const core::finally give_back{[&] { is_taken_.clear(); }};
  const std::size_t size = core::round_up(what.bytes, core::granule);
  const std::size_t position =
      next_ % capacity + size <= capacity ? next_ : core::round_up(next_, capacity);
  if (!make_room(position + size)) return false;
  next_ = position + size;

  std::byte* const slot = &block_->bytes[position % capacity];
  if (way == core::direction::upload) {
    core::stream_copy(slot, what.from, what.bytes);
    core::finish_streaming();
    uploads_.push_back({position, commands.copy({what.to, slot, what.bytes})});
  } else {
    commands.copy({slot, what.from, what.bytes});
    commands.wait();
    std::memcpy(what.to, slot, what.bytes);
  }
  return true;
}

std::size_t bounce_buffer::trim() {
  if (is_taken_.test_and_set()) return 0;
  const core::finally give_back{[&] { is_taken_.clear(); }};
  while (!uploads_.empty()) {
    if (!retire_oldest()) return 0;
  }
  if (!block_) return 0;
  block_.reset();
  return capacity;
}

}  // namespace cistern::engine
