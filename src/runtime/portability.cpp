#include "runtime/portability.hpp"

#include <dlfcn.h>
#include <unistd.h>
#include <cistern/error.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>

namespace cistern::detail::portability {
namespace {

using command_status = sycl::info::event_command_status;

command_status status_of(const sycl::event& event) {
  return event.get_info<sycl::info::event::command_execution_status>();
}

sycl::property_list in_order_with(bool profiling, auto... others) {
  namespace property = sycl::property::queue;
  if (profiling) return {property::in_order{}, property::enable_profiling{}, others...};
  return {property::in_order{}, others...};
}

bool has_concurrent_shared_memory(const sycl::device& device);

// Workaround "atomics or nothing": the aspect also promises atomics across the link, which few GPUs
// have. CUDA and HIP promise the rest themselves, and on Level Zero the runtime's own host
// allocations are parts of larger ones.
bool has_concurrent_pinned_memory(const sycl::device& device) {
  const std::string backend = backend_name(device);
  return device.has(sycl::aspect::usm_atomic_host_allocations) ||
         (device.has(sycl::aspect::usm_host_allocations) &&
          (backend == "cuda" || backend == "hip" || backend == "level_zero"));
}

}  // namespace

bool has_concurrent_access(const sycl::device& device, kind memory) {
  if (memory == kind::pinned) return has_concurrent_pinned_memory(device);
  return memory == kind::shared ? has_concurrent_shared_memory(device) : memory == kind::host;
}

// Workaround "untimed barriers": commands that do nothing report no times, or not on every backend.
sycl::event submit_timestamp(sycl::queue& queue, const std::vector<sycl::event>& events) {
  return queue.single_task(events, [] {});
}

std::size_t host_memory_size() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

// Workaround "boundless CPU": AdaptiveCpp reports 2^64 bytes for it.
std::size_t memory_size(const sycl::device& device) {
  const std::size_t reported = device.get_info<sycl::info::device::global_mem_size>();
  return device.is_cpu() ? std::min(reported, host_memory_size()) : reported;
}

#if defined(SYCL_IMPLEMENTATION_ONEAPI) || defined(SYCL_IMPLEMENTATION_INTEL)  // ---- DPC++

namespace {

namespace experimental = sycl::ext::oneapi::experimental;

bool has_concurrent_shared_memory(const sycl::device& device) {
  return device.has(sycl::aspect::usm_atomic_shared_allocations);
}

// Workaround "unlocked last event": the OpenCL adapter tells whether an in-order queue is empty
// from an event that another thread's submission may free meanwhile. The queue's shortcut for a
// barrier asks that too. A command group, and the query of the last event, take the queue's lock.
bool can_ask_if_empty(const sycl::queue& queue) {
  return queue.get_backend() != sycl::backend::opencl || !queue.is_in_order();
}

// With no events, it follows all earlier work.
sycl::event submit_barrier(sycl::queue& queue, const std::vector<sycl::event>& events = {}) {
  if (can_ask_if_empty(queue))
    return events.empty() ? queue.ext_oneapi_submit_barrier()
                          : queue.ext_oneapi_submit_barrier(events);
  return queue.submit([&](sycl::handler& group) {
    events.empty() ? group.ext_oneapi_barrier() : group.ext_oneapi_barrier(events);
  });
}

class mapped_memory final : public core::virtual_memory {
public:
  mapped_memory(sycl::device device, sycl::context context)
      : device_{std::move(device)}, context_{std::move(context)} {}

  // Reservations must suit the context, and mappings the device.
  [[nodiscard]] std::size_t page_size() const override {
    return std::max(experimental::get_mem_granularity(device_, context_),
                    experimental::get_mem_granularity(context_));
  }

  core::address reserve(std::size_t bytes) override {
    try {
      return experimental::reserve_virtual_mem(bytes, context_);
    } catch (const sycl::exception&) {
      return 0;
    }
  }

  void unreserve(core::range space) override {
    experimental::free_virtual_mem(space.start, space.size, context_);
  }

  bool map(core::range pages) override {
    if (!may_have_room_for(pages.size)) return false;
    try {
      experimental::physical_mem memory{device_, context_, pages.size};
      memory.map(pages.start, pages.size, experimental::address_access_mode::read_write);
      const std::lock_guard lock{mutex_};
      mapped_.emplace(pages.start, std::move(memory));
      return true;
    } catch (const sycl::exception&) {
      return false;
    }
  }

  void unmap(core::range pages) override {
    std::unique_lock lock{mutex_};
    const auto memory = mapped_.extract(pages.start);  // released once it is unmapped
    lock.unlock();
    experimental::unmap(core::pointer_to(pages.start), pages.size, context_);
  }

private:
  // Workaround "fatal refusal": the CUDA adapter crashes if the card cannot supply the pages.
  [[nodiscard]] bool may_have_room_for(std::size_t bytes) const {
    constexpr std::size_t margin = std::size_t{128} << 20U;  // for other threads and processes
    try {
      return !device_.has(sycl::aspect::ext_intel_free_memory) ||
             device_.get_info<sycl::ext::intel::info::device::free_memory>() >= bytes + margin;
    } catch (const sycl::exception&) {  // Level Zero answers only with its management interface on
      return true;
    }
  }

  sycl::device device_;
  sycl::context context_;
  std::mutex mutex_;
  std::map<core::address, experimental::physical_mem> mapped_;
};

}  // namespace

std::string backend_name(const sycl::device& device) {
  switch (device.get_backend()) {
    case sycl::backend::ext_oneapi_cuda: return "cuda";
    case sycl::backend::ext_oneapi_hip: return "hip";
    case sycl::backend::ext_oneapi_level_zero: return "level_zero";
    case sycl::backend::opencl: return "opencl";
    default: return "other";
  }
}

std::string uuid(const sycl::device& device) {
  if (!device.has(sycl::aspect::ext_intel_device_info_uuid)) return {};
  const auto bytes = device.get_info<sycl::ext::intel::info::device::uuid>();
  return {bytes.begin(), bytes.end()};
}

// Workaround "integrated GPUs": SYCL 2020 deprecates this query and offers no successor.
bool is_integrated(const sycl::device& device) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return device.is_gpu() && device.get_info<sycl::info::device::host_unified_memory>();
#pragma GCC diagnostic pop
}

bool contexts_are_separate(const sycl::device& /*device*/) { return true; }

bool is_discarded(const sycl::event& event) {
  return status_of(event) == command_status::ext_oneapi_unknown;
}

// Workaround "discarded events": some releases honour this deprecated property, and some ignore it.
bool has_valid_events(const sycl::queue& queue) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  using sycl::ext::oneapi::property::queue::discard_events;
  if (!queue.has_property<discard_events>()) return true;
  sycl::queue twin{queue.get_context(), queue.get_device(), in_order_with(false, discard_events{})};
#pragma GCC diagnostic pop
  return !is_discarded(submit_barrier(twin));
}

sycl::property_list in_order_properties(bool profiling, bool high_priority) {
  if (!high_priority) return in_order_with(profiling);
  return in_order_with(profiling, sycl::ext::oneapi::property::queue::priority_high{});
}

// A barrier covers kernels that have no event, on any kind of queue.
std::vector<sycl::event> mark(sycl::queue& queue) { return {submit_barrier(queue)}; }

// Workaround "foreign barriers": a barrier's wait list goes to the driver as it is, so an event
// of another context must first pass through an ordinary dependency.
void hold_until(sycl::queue& queue, const std::vector<sycl::event>& events, bool foreign) {
  if (!foreign) {
    submit_barrier(queue, events);
    return;
  }
  const sycl::event local = submit_nothing(queue, events);
  if (!queue.is_in_order()) submit_barrier(queue, {local});
}

// Workaround "empty command groups": one whose events have all finished is never enqueued, and so
// does not follow the queue's earlier work. A kernel always does, and any graph can hold one.
sycl::event submit_nothing(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (events.empty() && !is_recording_graph(queue)) return submit_barrier(queue);
  return submit_timestamp(queue, events);
}

bool orders_host_copies(const sycl::device& /*device*/) { return true; }
bool can_prefetch(const sycl::device& /*device*/) { return true; }
void flush() {}
void finish_work_at_exit() {}
bool has_finished(const sycl::event& event) { return status_of(event) == command_status::complete; }
bool is_held_by_scheduler(const sycl::event& /*event*/) { return false; }

bool is_recording_graph(const sycl::queue& queue) {
  return queue.ext_oneapi_get_state() == experimental::queue_state::recording;
}

// Workaround "hidden khr_empty": its feature macro is defined, but only this member is visible.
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

// Workaround "silent death": no interface reports that a queue's other handles are gone.
bool is_last_handle(const sycl::queue& queue) {
  return sycl::detail::getSyclObjImpl(queue).use_count() == 1;
}

// Workaround "worker left holding the queue": Intel's CPU runtime destroys a queue on the thread
// that drops its last command, and that of an out-of-order queue then waits for itself.
bool must_outlive_its_work(const sycl::queue& queue) {
  return !queue.is_in_order() && queue.get_backend() == sycl::backend::opencl &&
         queue.get_device().is_cpu();
}

void discard_allocation_error() {}
bool echoes_failed_allocation(const std::exception_ptr& /*error*/) { return false; }

bool has_virtual_memory(const sycl::device& device) {
  return device.has(sycl::aspect::ext_oneapi_virtual_mem);
}

std::unique_ptr<core::virtual_memory> make_virtual_memory(const sycl::device& device,
                                                          const sycl::context& context) {
  if (!std::ranges::all_of(context.get_devices(), has_virtual_memory)) return nullptr;
  return std::make_unique<mapped_memory>(device, context);
}

#elif defined(__ADAPTIVECPP__) || defined(__ACPP__)  // ---- AdaptiveCpp

namespace {

namespace rt = hipsycl::rt;

std::atomic<bool> process_is_ending{false};

// Workaround "dropped commands": on Level Zero a custom operation or a prefetch gives the event of
// the command before it, and so ignores the events that it should follow.
bool drops_empty_commands(const sycl::device& device) {
  return device.get_backend() == sycl::backend::level_zero;
}

// Workaround "unasked aspect": on CUDA it is always denied, so ask the driver that is loaded.
bool has_concurrent_shared_memory(const sycl::device& device) {
  if (device.has(sycl::aspect::usm_atomic_shared_allocations)) return true;
  if (device.get_backend() != sycl::backend::cuda) return false;
  const std::unique_ptr<void, int (*)(void*)> driver{
      dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose};
  if (!driver) return false;
  const auto ask =
      reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver.get(), "cuDeviceGetAttribute"));
  constexpr int concurrent_managed_access = 89;
  int answer = 0;
  return ask != nullptr &&
         ask(&answer, concurrent_managed_access, device.AdaptiveCpp_device_id().get_id()) == 0 &&
         answer != 0;
}

}  // namespace

std::string backend_name(const sycl::device& device) {
  switch (device.get_backend()) {
    case sycl::backend::cuda: return "cuda";
    case sycl::backend::hip: return "hip";
    case sycl::backend::level_zero: return "level_zero";
    case sycl::backend::ocl: return "opencl";
    case sycl::backend::omp: return "omp";
    default: return "other";
  }
}

std::string uuid(const sycl::device& /*device*/) { return {}; }
bool is_integrated(const sycl::device& /*device*/) { return false; }

// Workaround "a context for every queue": SYCL would give them the default one. A single pool
// serves them all if the runtime says that an allocation in one is an allocation in another.
bool contexts_are_separate(const sycl::device& device) {
  const sycl::context one{device};
  const sycl::context another{device};
  void* const trial = sycl::malloc_device(1, device, one);
  if (trial == nullptr) {
    discard_allocation_error();
    throw out_of_memory{"cannot open the device: it has not one byte of memory free"};
  }
  const bool unknown = sycl::get_pointer_type(trial, another) == sycl::usm::alloc::unknown;
  sycl::free(trial, one);
  return unknown;
}

bool is_discarded(const sycl::event& /*event*/) { return false; }
bool has_valid_events(const sycl::queue& /*queue*/) { return true; }

// As in CUDA and HIP, the lower number goes first.
sycl::property_list in_order_properties(bool profiling, bool high_priority) {
  if (!high_priority) return in_order_with(profiling);
  return in_order_with(profiling, sycl::property::queue::AdaptiveCpp_priority{-1});
}

std::vector<sycl::event> mark(sycl::queue& queue) { return queue.get_wait_list(); }

// Workaround "no barrier": nothing can hold back an out-of-order queue, so the host waits.
void hold_until(sycl::queue& queue, const std::vector<sycl::event>& events, bool /*foreign*/) {
  if (queue.is_in_order()) {
    submit_nothing(queue, events);
  } else {
    sycl::event::wait(events);
  }
}

sycl::event submit_nothing(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (drops_empty_commands(queue.get_device())) return submit_timestamp(queue, events);
  return queue.submit([&](sycl::handler& group) {
    group.depends_on(events);
    group.AdaptiveCpp_enqueue_custom_operation([](sycl::interop_handle&) {});
  });
}

// Workaround "stray host copies": they go to the OpenMP backend, which knows nothing of the stream.
bool orders_host_copies(const sycl::device& device) {
  return device.get_backend() == sycl::backend::omp;
}

bool can_prefetch(const sycl::device& device) { return !drops_empty_commands(device); }

// Workaround "lazy scheduler": it holds work back until somebody waits, and polling is not waiting.
void flush() {
  const rt::runtime_keep_alive_token runtime;
  rt::dag_manager& work = runtime.get()->dag();
  if (!process_is_ending) return work.flush_async();
  work.flush_sync();
  work.wait();
}

// Workaround "last one out": the runtime waits for its work when its last handle dies, and Cistern
// keeps some for good. A static object's destructor may start more, so later flushes wait too.
void finish_work_at_exit() {
  process_is_ending = true;
  flush();
}

bool has_finished(const sycl::event& event) {
  if (status_of(event) == command_status::complete) return true;
  flush();
  return false;
}

bool is_held_by_scheduler(const sycl::event& event) {
  return status_of(event) == command_status::submitted;
}

bool is_recording_graph(const sycl::queue& /*queue*/) { return false; }
bool must_outlive_its_work(const sycl::queue& /*queue*/) { return false; }
bool is_known_idle(const sycl::queue& /*queue*/) { return false; }
bool is_last_handle(const sycl::queue& /*queue*/) { return false; }

// Workaround "allocation errors twice": a failure also goes on a process-wide list, which the
// destructor of any copy of any queue hands to a handler that may terminate.
void discard_allocation_error() {
  std::vector<rt::result> others;
  rt::application::errors().pop_each_error([&](const rt::result& error) {
    if (error.info().get_error_type() != rt::error_type::memory_allocation_error)
      others.push_back(error);
  });
  for (const rt::result& error : others) rt::application::errors().add(error);
}

bool echoes_failed_allocation(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const sycl::exception& e) {
    return e.code() == sycl::errc::memory_allocation &&
           std::string_view{e.what()}.find("_allocator") != std::string_view::npos;
  } catch (...) {
    return false;
  }
}

bool has_virtual_memory(const sycl::device& /*device*/) { return false; }

std::unique_ptr<core::virtual_memory> make_virtual_memory(const sycl::device& /*device*/,
                                                          const sycl::context& /*context*/) {
  return nullptr;
}

#else
#error "Cistern needs DPC++ or AdaptiveCpp"
#endif

}  // namespace cistern::detail::portability
