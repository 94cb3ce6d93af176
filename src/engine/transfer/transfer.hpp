// Copies and fills on a queue. Each has the rules of its namesake in <cistern/transfer.hpp>.
// `after` stands for the events to follow, and is null if there are none.
#pragma once

#include <cistern/region.hpp>

#include <filesystem>
#include <future>

#include "engine/debug/scopes.hpp"
#include "engine/transfer/sequence.hpp"

namespace cistern::engine {

using untyped::box_piece;
using untyped::completion;
using untyped::piece;
using untyped::region;

submitted copy(queue_state& q, const piece& p, core::marker_ptr after, completion done);
submitted copy_box(queue_state& q, const box_piece& p, core::marker_ptr after, completion done);
submitted copy_batch(queue_state& q, std::span<const piece> pieces, core::marker_ptr after);
submitted fill(queue_state& q, region to, std::span<const std::byte> value, core::marker_ptr after);
submitted prefetch(queue_state& q, region memory, core::marker_ptr after);

// Calls work(a queue of the engine's) on another thread, after the work so far of `q` and `after`.
// Until it has returned, the blocks around those addresses are not reused.
std::future<void> run_in_background(queue_state& q, const std::vector<const void*>& borrowed,
                                    const core::marker_ptr& after,
                                    std::function<void(queue_state&)> work);

// Of one range or a batch.
std::future<void> copy_in_background(queue_state& q, std::span<const piece> pieces,
                                     const core::marker_ptr& after);

// Each has the rules of its namesake in <cistern/file.hpp>. An upload reads the file.
struct file_piece {
  core::direction way;
  region memory;
  std::filesystem::path path;
  std::uint64_t offset;
};
void transfer_file(queue_state& q, const file_piece& p);
std::future<void> transfer_file_in_background(queue_state& q, file_piece p);

// Returns what to unpin, or null for nothing.
const void* pin(queue_state& q, region memory);
void unpin(queue_state& q, const void* start);

}  // namespace cistern::engine
