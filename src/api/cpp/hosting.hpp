// What `cistern run` needs beyond the public headers, to serve a program that knows only SYCL.
// It is exported for the tools of the same release, and is not installed.
#pragma once

#include <cistern/pool.hpp>
#include <cistern/queue_group.hpp>

#include <span>

#include "engine/memory/plain_free.hpp"

namespace cistern::hosting {

using engine::program_work;

// Makes a queue a member of its context's group. One from a native handle is not kept alive.
CISTERN_API void note_queue(const sycl::queue& q, bool from_native_handle);

// Whether the program has a queue in the group, or one of them has work left.
CISTERN_API bool has_members(const queue_group& group);

// Whether markers can be submitted to every member without changing the order of its commands.
CISTERN_API bool is_all_in_order(const queue_group& group);

// A pool whose blocks free_like_driver() can take.
CISTERN_API pool make_pool(queue_ref q, kind memory);

// A pool whose frees wait for nothing, and whose allocations wait only if memory runs out.
CISTERN_API pool make_pool_without_waits(queue_ref q, kind memory);
// Whether so much of that one's memory is freed but still in use that it should grow no further.
CISTERN_API bool has_backlog(const pool& of);

// The largest block for which the runtime's own free never waits, or 0.
CISTERN_API std::size_t largest_freed_without_wait(const pool& of);
// Whether a request is under no budget and fits the memory, but not the device's limit for one
// allocation. The runtime may have ways round that limit.
CISTERN_API bool is_only_too_large(const pool& of, std::size_t bytes);

// Those two of a pool's statistics that are cheap enough to read at every allocation.
CISTERN_API std::size_t live_bytes(const pool& of);
CISTERN_API std::size_t reserved_bytes(const pool& of);

// See engine::free_plainly.
CISTERN_API void free_like_driver(const pool& from, queue_ref quiet, const queue_group& group,
                                  void* pointer, program_work work);

// Whether a queue is neither profiling nor recording, so that nobody can tell how a transfer is
// made.
CISTERN_API bool is_unobserved(const sycl::queue& q);

// Makes Cistern's fill kernel the group's command. False, with nothing done, if it cannot serve.
CISTERN_API bool fill(sycl::handler& group, const sycl::device& on, void* to, std::size_t bytes,
                      std::span<const std::byte> value);

}  // namespace cistern::hosting
