// All that differs between SYCL implementations lies behind these functions, except what must be
// compiled with the caller's code: see <cistern/portability.hpp>. dpcpp*.cpp or adaptivecpp.cpp
// defines them.
//
// Each workaround has a name, a reason, and the versions that need it.
#pragma once

#include <dlfcn.h>
#include <cistern/detail/strided.hpp>
#include <cistern/error.hpp>
#include <cistern/kind.hpp>
#include <cistern/portability.hpp>
#include <sycl/sycl.hpp>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace cistern::on_sycl {

// Runs SYCL calls, and turns what they throw into Cistern's own error.
template <class Calls>
decltype(auto) call_sycl(const char* purpose, Calls&& calls) {
  try {
    return calls();
  } catch (const sycl::exception& failure) {
    throw sycl_error{std::string{"SYCL failed to "} + purpose + ": " + failure.what()};
  }
}

}  // namespace cistern::on_sycl

namespace cistern::on_sycl::backend {

using core::strided;

struct place {
  sycl::device device;
  sycl::context context;
};

// ---- Devices

std::string implementation();  // with its version
std::string backend_name(const sycl::device& device);
int ordinal(const sycl::device& device);  // as its driver counts
std::optional<std::size_t> free_memory(const sycl::device& device);
// Adds what SYCL 2020 has no query for, and corrects what the implementation gets wrong.
void complete(const sycl::device& device, core::device_facts& facts);

// Names the library's own kernels.
struct in_library;

// ---- Contexts

// Whether a pointer from one context is unknown to another on the same device. May wait for it.
bool contexts_are_separate(const sycl::device& device);

// ---- Queues

// Whether the queue's events can be polled and waited for. Submits nothing to it.
bool has_valid_events(const sycl::queue& queue);

sycl::property_list in_order_properties(bool profiling, bool high_priority);

// Events that finish once all work submitted so far has. May be empty if there is none.
std::vector<sycl::event> mark(sycl::queue& queue);

// What a command of the queue should depend on in place of events of another context.
std::vector<sycl::event> bridge(sycl::queue& queue, const std::vector<sycl::event>& events);

// Makes later submissions wait for `events`, which may belong to another context.
void hold_until(sycl::queue& queue, const std::vector<sycl::event>& events);

// A command that does nothing, after `events` and, on an in-order queue, all earlier work.
sycl::event submit_nothing(sycl::queue& queue, const std::vector<sycl::event>& events);

// The same, with profiling times that can be relied on.
sycl::event submit_timestamp(sycl::queue& queue, const std::vector<sycl::event>& events);

// Whether a queue keeps a copy between two host ends in order with its other work.
bool orders_host_copies(const sycl::device& device);
bool can_prefetch(const sycl::device& device);
bool takes_advice(const sycl::device& device);

// Whether the queue can now copy one slice of rows between pinned and device memory by DMA, which
// crosses the link faster than a kernel. copy_plane() needs that.
bool has_plane_dma(const sycl::queue& queue);
void copy_plane(sycl::handler& group, const strided& to, const strided& from);

// Makes the runtime hand what it holds back to the device, without waiting for that to finish.
void flush();
// The same for what it gathers for one queue.
void submit_batch(sycl::queue& queue);

// Call as the process exits: sees that no work is left running while the runtime is torn down.
void finish_work_at_exit();

bool has_finished(const sycl::event& event);

// Whether a thread of the runtime has yet to hand the command to the device.
bool is_held_by_scheduler(const sycl::event& event);
// As core::stream's.
bool has_handed_over_all(const sycl::queue& queue);

bool is_recording_graph(const sycl::queue& queue);
// What lives as long as the graph that the queue is recording, or any executable made from it.
std::weak_ptr<const void> graph_of(const sycl::queue& queue);

// Whether is_known_idle() is true of every queue that has finished its work.
bool can_ask_if_empty(const sycl::queue& queue);
// These never block, may be asked inside a command group, and answer false where the runtime
// cannot tell.
bool is_known_idle(const sycl::queue& queue);
bool is_last_handle(const sycl::queue& queue);

// Gives the queue for as long as somebody else keeps it alive.
using weak_queue = std::function<std::optional<sycl::queue>()>;
weak_queue weaken(const sycl::queue& queue);

// Whether the runtime may hang if the queue is released while its work is running, or just ending.
bool must_outlive_its_work(const sycl::queue& queue);

// Waits for the commands that have reached the driver, and not for those that the runtime holds
// back behind a host task or a host accessor. False, at once, where it cannot tell them apart.
bool wait_for_driver(sycl::queue& queue);

// ---- Memory. An NVIDIA card has its pinning, virtual memory and sharing from devices/cuda.

// Call after an allocation has returned null, before anything can run an asynchronous handler.
void discard_allocation_error();

// Whether an asynchronous error merely repeats that an allocation returned null.
bool echoes_failed_allocation(const std::exception_ptr& error);

// Lets the device copy to and from a pageable range directly. False if that did nothing.
bool pin(const place& where, const void* start, std::size_t bytes);
void unpin(const place& where, const void* start);

bool has_virtual_memory(const sycl::device& device);
std::unique_ptr<core::virtual_memory> make_virtual_memory(const place& where);

// ---- Other libraries and processes. These throw unsupported where the backend has no such thing.

sycl::queue wrap_stream(const place& where, void* stream, const sycl::async_handler& handler);
void* stream_of(const sycl::queue& queue);

// Gives the handle of the driver's allocation around an address, and returns that address's offset.
std::size_t export_allocation(const place& where, const void* inside, core::driver_handle& handle);
void* import_allocation(const place& where, const core::driver_handle& handle, int exporter);
void close_import(const place& where, void* allocation);

// ---- For the implementations' files

// A function of a driver library that the runtime has loaded, or null.
template <class Function>
Function* driver_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* const symbol = dlsym(handle, name);
  dlclose(handle);  // the runtime keeps it loaded
  return reinterpret_cast<Function*>(symbol);
}

inline sycl::info::event_command_status status_of(const sycl::event& event) {
  return event.get_info<sycl::info::event::command_execution_status>();
}

sycl::property_list in_order_with(bool profiling, auto... others) {
  namespace property = sycl::property::queue;
  if (profiling) return {property::in_order{}, property::enable_profiling{}, others...};
  return {property::in_order{}, others...};
}

}  // namespace cistern::on_sycl::backend
