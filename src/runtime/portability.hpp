// The differences between SYCL implementations live behind these functions, except for those that
// must be compiled with the caller's code: see <cistern/portability.hpp>.
#pragma once

#include <cistern/kind.hpp>
#include <sycl/sycl.hpp>

#include <memory>
#include <string>
#include <vector>

#include "pool/memory_source.hpp"

namespace cistern::detail::portability {

std::string backend_name(const sycl::device& device);
std::string uuid(const sycl::device& device);  // empty if unknown
std::size_t host_memory_size();
std::size_t memory_size(const sycl::device& device);
bool is_integrated(const sycl::device& device);

// Whether the host may touch one part of an allocation while the device uses another.
bool has_concurrent_access(const sycl::device& device, kind memory);

// Whether a pointer from one context is unknown to another on the same device. May wait for it.
bool contexts_are_separate(const sycl::device& device);

// Whether the queue's events can be polled and waited for. Submits nothing to it.
bool has_valid_events(const sycl::queue& queue);

sycl::property_list in_order_properties(bool profiling, bool high_priority);

// Events that finish once all work submitted so far has. May be empty if there is none.
std::vector<sycl::event> mark(sycl::queue& queue);

// Makes later submissions wait for `events`. `foreign`: they may belong to another context.
void hold_until(sycl::queue& queue, const std::vector<sycl::event>& events, bool foreign);

// A command that does nothing, after `events` and, on an in-order queue, all earlier work.
sycl::event submit_nothing(sycl::queue& queue, const std::vector<sycl::event>& events);

// The same, with profiling times that can be relied on.
sycl::event submit_timestamp(sycl::queue& queue, const std::vector<sycl::event>& events);

// Whether a queue keeps a copy between two host ends in order with its other work.
bool orders_host_copies(const sycl::device& device);

bool can_prefetch(const sycl::device& device);

// Makes the runtime start what it holds back, without waiting for that.
void flush();

// Call as the process exits: sees that no work is left running while the runtime is torn down.
void finish_work_at_exit();

bool has_finished(const sycl::event& event);

// Whether it can be neither polled nor waited for, as on a queue with discard_events.
bool is_discarded(const sycl::event& event);

// Whether a thread of the runtime has yet to hand the command to the device.
bool is_held_by_scheduler(const sycl::event& event);

bool is_recording_graph(const sycl::queue& queue);

// These never block, may be asked inside a command group, and answer false where the runtime
// cannot tell.
bool is_known_idle(const sycl::queue& queue);
bool is_last_handle(const sycl::queue& queue);

// Whether the runtime may hang if the queue is released while its work is running, or just ending.
bool must_outlive_its_work(const sycl::queue& queue);

// Call after an allocation has returned null, before anything can run an asynchronous handler.
void discard_allocation_error();

// Whether an asynchronous error merely repeats that an allocation returned null.
bool echoes_failed_allocation(const std::exception_ptr& error);

bool has_virtual_memory(const sycl::device& device);
std::unique_ptr<core::virtual_memory> make_virtual_memory(const sycl::device& device,
                                                          const sycl::context& context);

}  // namespace cistern::detail::portability
