// DPC++ from 2025.0: devices and queues. "2025.3" marks what was seen there, and is harmless in
// other versions.

#include <sycl/ext/oneapi/weak_object.hpp>

#include <list>

#include "base/guarded.hpp"
#include "base/text.hpp"
#include "devices/sycl/backend.hpp"

struct _cl_command_queue;  // NOLINT(bugprone-reserved-identifier): OpenCL's own

namespace cistern::on_sycl::backend {

namespace {

// It follows `events` and all earlier work, and all later work follows it.
//
// Workaround "barrier with a wait list" (2025.3): given the events as its own list, a barrier no
// longer covers commands that a host task holds back, two in-order queues with a host task each
// deadlock, and an event of another context goes to the driver as it is.
//
// Workaround "remembered emptiness" (2025.3): the queue's own shortcut submits nothing if SYCL has
// had no command since the last wait, whatever the native stream has been given meanwhile.
sycl::event submit_barrier(sycl::queue& queue, const std::vector<sycl::event>& events = {}) {
  return queue.submit([&](sycl::handler& group) {
    if (!events.empty()) group.depends_on(events);
    group.ext_oneapi_barrier();
  });
}

sycl::event submit_empty_kernel(sycl::queue& queue, const std::vector<sycl::event>& events) {
  return queue.single_task(events, [] {});
}

// A process has one of the two adapters, and only the second puts its version in the name.
bool is_on_first_level_zero_adapter(const sycl::queue& queue) {
  if (queue.get_backend() != sycl::backend::ext_oneapi_level_zero) return false;
  static const bool is_first =
      !queue.get_device().get_platform().get_info<sycl::info::platform::name>().ends_with("V2");
  return is_first;
}

// Workaround "barrier released twice" (2025.3, Level Zero's first adapter; intel/llvm 21871): once
// a barrier has finished, dropping its event also drops one of the adapter's own references to it.
// That event then stands for some later command. So there a kernel gives the event. An out-of-order
// queue needs a barrier too, whose event is kept until no other reference is left.
void keep_while_referenced(sycl::event barrier) {
  struct kept_events {
    std::list<sycl::event> events;
    std::size_t next_sweep = 0;  // at this many, so that a sweep costs each barrier little
  };
  static auto* const kept = new core::guarded<kept_events>;
  std::list<sycl::event> unreferenced;  // dropped outside the lock
  kept->with([&](kept_events& all) {
    all.events.push_back(std::move(barrier));
    if (all.events.size() < all.next_sweep) return;
    for (auto next = all.events.begin(); next != all.events.end();) {
      const auto event = next++;
      if (event->get_info<sycl::info::event::reference_count>() == 1)
        unreferenced.splice(unreferenced.end(), all.events, event);
    }
    all.next_sweep = 2 * all.events.size();
  });
}

// As a barrier, but its event can be kept and dropped at will.
sycl::event submit_fence(sycl::queue& queue, const std::vector<sycl::event>& events = {}) {
  if (!is_on_first_level_zero_adapter(queue) ||
      !detail::is_compiled_for<in_library>(queue.get_device()))
    return submit_barrier(queue, events);
  if (queue.is_in_order()) return submit_empty_kernel(queue, events);
  keep_while_referenced(submit_barrier(queue, events));
  return submit_empty_kernel(queue, {});
}

}  // namespace

std::string implementation() { return "DPC++ " __VERSION__; }

std::string backend_name(const sycl::device& device) {
  switch (device.get_backend()) {
    case sycl::backend::ext_oneapi_cuda: return "cuda";
    case sycl::backend::ext_oneapi_hip: return "hip";
    case sycl::backend::ext_oneapi_level_zero: return "level_zero";
    case sycl::backend::opencl: return "opencl";
    default: return "other";
  }
}

void complete(const sycl::device& device, core::device_facts& facts) {
  if (device.has(sycl::aspect::ext_intel_device_info_uuid)) {
    const auto bytes = device.get_info<sycl::ext::intel::info::device::uuid>();
    facts.uuid.assign(bytes.begin(), bytes.end());
  }
  // Workaround "integrated GPUs" (SYCL 2020): it deprecates this query and offers no successor.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  facts.info.integrated =
      device.is_gpu() && device.get_info<sycl::info::device::host_unified_memory>();
#pragma GCC diagnostic pop
}

int ordinal(const sycl::device& device) {
  constexpr auto cuda = sycl::backend::ext_oneapi_cuda;
  return device.get_backend() == cuda ? sycl::get_native<cuda>(device) : 0;
}

bool contexts_are_separate(const sycl::device& /*device*/) { return true; }

// Workaround "discarded events" (before 2025.3): some releases honour this deprecated property, and
// the next ABI drops it.
bool has_valid_events([[maybe_unused]] const sycl::queue& queue) {
#if __LIBSYCL_MAJOR_VERSION < 9 && !defined(__INTEL_PREVIEW_BREAKING_CHANGES)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  using sycl::ext::oneapi::property::queue::discard_events;
  if (!queue.has_property<discard_events>()) return true;
  sycl::queue twin{queue.get_context(), queue.get_device(), in_order_with(false, discard_events{})};
#pragma GCC diagnostic pop
  return status_of(submit_barrier(twin)) != sycl::info::event_command_status::ext_oneapi_unknown;
#else
  return true;
#endif
}

sycl::property_list in_order_properties(bool profiling, bool high_priority) {
  if (!high_priority) return in_order_with(profiling);
  return in_order_with(profiling, sycl::ext::oneapi::property::queue::priority_high{});
}

// A barrier covers kernels that have no event, on any kind of queue.
std::vector<sycl::event> mark(sycl::queue& queue) { return {submit_fence(queue)}; }

// Workaround "dangling connection" (2025.3): for an event of another context the scheduler adds a
// host task of its own, and may read the dependent command after it has deleted that. A host task
// that is submitted as such has no link of that kind.
std::vector<sycl::event> bridge(sycl::queue& queue, const std::vector<sycl::event>& events) {
  return {queue.submit([&](sycl::handler& group) {
    group.depends_on(events);
    group.host_task([] {});
  })};
}

void hold_until(sycl::queue& queue, const std::vector<sycl::event>& events) {
  submit_fence(queue, events);
}

// Workaround "empty command groups" (2025.3): one whose events have all finished is never enqueued,
// and so does not follow the queue's earlier work. A kernel always does, and any graph can hold
// one.
sycl::event submit_nothing(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (events.empty() && !is_recording_graph(queue)) return submit_fence(queue);
  return submit_timestamp(queue, events);
}

// Workaround "untimed barriers" (2025.3): commands that do nothing report no times, or not on every
// backend. Where the library has no kernel for the device, order is all that can be had.
sycl::event submit_timestamp(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (detail::is_compiled_for<in_library>(queue.get_device()))
    return submit_empty_kernel(queue, events);
  return submit_barrier(queue, events);
}

bool orders_host_copies(const sycl::device& /*device*/) { return true; }
bool can_prefetch(const sycl::device& /*device*/) { return true; }

// Workaround "untranslated advice" (2025.3): the adapters for Level Zero pass SYCL's numbers on as
// if they were the driver's. Some are refused, and that for preferring the device prefers the host.
bool takes_advice(const sycl::device& device) {
  return device.get_backend() != sycl::backend::ext_oneapi_level_zero;
}

// Other adapters lack the command, or have not been measured. A graph cannot record it.
bool has_plane_dma(const sycl::queue& queue) {
  return queue.get_backend() == sycl::backend::ext_oneapi_cuda && !is_recording_graph(queue);
}

void copy_plane(sycl::handler& group, const strided& to, const strided& from) {
  group.ext_oneapi_memcpy2d(to.start, to.row_pitch, from.start, from.row_pitch, to.row_bytes,
                            to.rows);
}

void flush() {}

// Workaround "open batches" (Level Zero without immediate command lists): commands gather until
// somebody waits, and asking whether the queue is empty does not start them.
void submit_batch(sycl::queue& queue) {
  if (queue.get_backend() == sycl::backend::ext_oneapi_level_zero && !is_recording_graph(queue))
    call_sycl("start a queue's commands", [&] { queue.ext_oneapi_prod(); });
}

void finish_work_at_exit() {}

bool has_finished(const sycl::event& event) {
  return status_of(event) == sycl::info::event_command_status::complete;
}

bool is_held_by_scheduler(const sycl::event& /*event*/) { return false; }

// Workaround "unseen host tasks" (all versions): no query tells whether one holds a queue back. But
// the scheduler owns the event of each command that it has yet to run. From 2025.3, a queue without
// such commands answers with a new event, which nobody else owns.
bool has_handed_over_all(const sycl::queue& queue) {
  if (!queue.is_in_order()) return false;
  const std::optional<sycl::event> last = queue.ext_oneapi_get_last_event();
  return !last || sycl::detail::getSyclObjImpl(*last).use_count() == 1 || has_finished(*last);
}

bool is_recording_graph(const sycl::queue& queue) {
  return queue.ext_oneapi_get_state() == sycl::ext::oneapi::experimental::queue_state::recording;
}

// An executable graph shares ownership of the one that it was made from.
std::weak_ptr<const void> graph_of(const sycl::queue& queue) {
  if (!is_recording_graph(queue)) return {};
  return sycl::detail::getSyclObjImpl(queue.ext_oneapi_get_graph());
}

// Workaround "unlocked last event" (2025.3): the OpenCL adapter tells whether an in-order queue is
// empty from an event that another thread's submission may free meanwhile. The query of the last
// event takes the queue's lock.
bool can_ask_if_empty(const sycl::queue& queue) {
  return queue.get_backend() != sycl::backend::opencl || !queue.is_in_order();
}

// Workaround "hidden khr_empty" (2025.3): its feature macro is defined, but only this member is
// visible.
bool is_known_idle(const sycl::queue& queue) {
  if (is_recording_graph(queue)) return false;
  try {
    if (can_ask_if_empty(queue)) return queue.ext_oneapi_empty();
    const std::optional<sycl::event> last = queue.ext_oneapi_get_last_event();
    return !last || has_finished(*last);
  } catch (const sycl::exception&) {  // OpenCL cannot always tell
    return false;
  }
}

// Workaround "silent death" (all versions): no interface reports that a queue's other handles are
// gone.
bool is_last_handle(const sycl::queue& queue) {
  return sycl::detail::getSyclObjImpl(queue).use_count() == 1;
}

weak_queue weaken(const sycl::queue& queue) {
  return [weak = sycl::ext::oneapi::weak_object<sycl::queue>{queue}] { return weak.try_lock(); };
}

// Workaround "worker left holding the queue" (Intel's CPU runtime 2025.3): it destroys a queue on
// the thread that drops its last command, and that of an out-of-order queue then waits for itself.
bool must_outlive_its_work(const sycl::queue& queue) {
  return !queue.is_in_order() && queue.get_backend() == sycl::backend::opencl &&
         queue.get_device().is_cpu();
}

bool wait_for_driver(sycl::queue& queue) {
  using call = int(_cl_command_queue*);
  auto* const finish = driver_function<call>("libOpenCL.so.1", "clFinish");
  auto* const release = driver_function<call>("libOpenCL.so.1", "clReleaseCommandQueue");
  if (queue.get_backend() != sycl::backend::opencl || finish == nullptr ||
      is_recording_graph(queue))
    return false;
  _cl_command_queue* const native = sycl::get_native<sycl::backend::opencl>(queue);
  finish(native);
  release(native);
  return true;
}

void discard_allocation_error() {}
bool echoes_failed_allocation(const std::exception_ptr& /*error*/) { return false; }

}  // namespace cistern::on_sycl::backend
