// AdaptiveCpp from 24.06. "24.06" marks what was seen there, and is harmless in other versions.

#include <atomic>

#include "base/library.hpp"
#include "devices/sycl/backend.hpp"
#include "devices/sycl/host_pages.hpp"

namespace cistern::on_sycl::backend {
namespace {

namespace rt = hipsycl::rt;

std::atomic<bool> process_is_ending{false};

// Workaround "dropped commands" (24.06): on Level Zero a custom operation or a prefetch gives the
// event of the command before it, and so ignores the events that it should follow.
bool drops_empty_commands(const sycl::device& device) {
  return device.get_backend() == sycl::backend::level_zero;
}

// Workaround "one flush left" (from 25.10): flush_async() and flush_sync() became flush_and_gc(),
// which returns once the device has the work.
void hand_over(auto& work) {
  if constexpr (requires { work.flush_and_gc(); }) {
    work.flush_and_gc();
  } else {
    work.flush_sync();
  }
}

// Workaround "unasked aspect" (24.06 to 25.10): concurrent access to shared memory is always denied
// on a GPU, so ask the driver.
bool hip_has_concurrent_managed_access(const sycl::device& device) {
  constexpr int attribute = 9;
  const std::string hip = core::library::find("libamdhip64.so").path;  // of any major version
  auto* const ask = driver_function<int(int*, int, int)>(hip.c_str(), "hipDeviceGetAttribute");
  int answer = 0;
  return ask != nullptr && ask(&answer, attribute, ordinal(device)) == 0 && answer != 0;
}

}  // namespace

std::string implementation() {
  return fmt::format("AdaptiveCpp {}.{:02}", ACPP_VERSION_MAJOR, ACPP_VERSION_MINOR);
}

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

int ordinal(const sycl::device& device) { return device.AdaptiveCpp_device_id().get_id(); }
std::optional<std::size_t> free_memory(const sycl::device& /*device*/) { return std::nullopt; }

// Workaround "limit for total" (24.06 to 25.10): on Level Zero it reports the largest allocation as
// the size of the memory.
void complete(const sycl::device& device, core::device_facts& facts) {
  facts.knows_memory_size = device.get_backend() != sycl::backend::level_zero;
  if (device.get_backend() == sycl::backend::hip && hip_has_concurrent_managed_access(device))
    facts.shares_shared_allocations = true;
}

// Workaround "a context for every queue" (24.06): SYCL would give them the default one. A single
// pool serves them all if the runtime says that an allocation in one is an allocation in another.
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

bool has_valid_events(const sycl::queue& /*queue*/) { return true; }

// As in CUDA and HIP, the lower number goes first.
sycl::property_list in_order_properties(bool profiling, bool high_priority) {
  if (!high_priority) return in_order_with(profiling);
  return in_order_with(profiling, sycl::property::queue::AdaptiveCpp_priority{-1});
}

// On an in-order queue, get_wait_list() submits a custom operation.
std::vector<sycl::event> mark(sycl::queue& queue) {
  if (queue.is_in_order() && !detail::is_compiled_for<in_library>(queue.get_device()))
    return {submit_nothing(queue, {})};
  return queue.get_wait_list();
}

std::vector<sycl::event> bridge(sycl::queue& /*queue*/, const std::vector<sycl::event>& events) {
  return events;
}

// Workaround "no barrier" (all versions): nothing can hold back an out-of-order queue, so the host
// waits.
void hold_until(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (!queue.is_in_order()) return sycl::event::wait(events);
  submit_nothing(queue, events);
  flush();
}

// A custom operation, like a kernel, runs only on the backends that it was compiled for.
sycl::event submit_nothing(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (!detail::is_compiled_for<in_library>(queue.get_device()))
    return queue.memset(nullptr, 0, 0, events);
  if (drops_empty_commands(queue.get_device())) return queue.single_task(events, [] {});
  return queue.submit([&](sycl::handler& group) {
    group.depends_on(events);
    group.AdaptiveCpp_enqueue_custom_operation([](sycl::interop_handle&) {});
  });
}

// Workaround "untimed barriers" (24.06): commands that do nothing report no times.
sycl::event submit_timestamp(sycl::queue& queue, const std::vector<sycl::event>& events) {
  if (!detail::is_compiled_for<in_library>(queue.get_device()))
    return submit_nothing(queue, events);
  return queue.single_task(events, [] {});
}

// Workaround "stray host copies" (24.06): they go to the OpenMP backend, which knows nothing of the
// stream.
bool orders_host_copies(const sycl::device& device) {
  return device.get_backend() == sycl::backend::omp;
}

bool can_prefetch(const sycl::device& device) { return !drops_empty_commands(device); }

bool takes_advice(const sycl::device& /*device*/) { return false; }

bool has_plane_dma(const sycl::queue& /*queue*/) { return false; }
void copy_plane(sycl::handler& /*group*/, const strided& /*to*/, const strided& /*from*/) {
  throw unsupported{"AdaptiveCpp has no two-dimensional copy of USM"};
}

// Workaround "lazy scheduler" (24.06 to 25.02): it holds work back until somebody waits, and
// polling is not waiting.
//
// Workaround "instant submission" (all versions): such commands go straight to the device, so the
// library's own must be there before it returns. Only the program's code knows whether it uses
// them.
void flush() {
  const rt::runtime_keep_alive_token runtime;
  hand_over(runtime.get()->dag());
  if (process_is_ending) runtime.get()->dag().wait();
}

void submit_batch(sycl::queue& /*queue*/) {}

// Workaround "last one out" (24.06): the runtime waits for its work when its last handle dies, and
// Cistern keeps some for good. A static object's destructor may start more, so later flushes wait
// too.
void finish_work_at_exit() {
  process_is_ending = true;
  flush();
}

bool has_finished(const sycl::event& event) {
  if (status_of(event) == sycl::info::event_command_status::complete) return true;
  flush();
  return false;
}

bool has_handed_over_all(const sycl::queue& /*queue*/) { return false; }

bool is_held_by_scheduler(const sycl::event& event) {
  return status_of(event) == sycl::info::event_command_status::submitted;
}

bool is_recording_graph(const sycl::queue& /*queue*/) { return false; }
std::weak_ptr<const void> graph_of(const sycl::queue& /*queue*/) { return {}; }
bool can_ask_if_empty(const sycl::queue& /*queue*/) { return false; }
bool is_known_idle(const sycl::queue& /*queue*/) { return false; }
bool is_last_handle(const sycl::queue& /*queue*/) { return false; }

weak_queue weaken(const sycl::queue& queue) {
  return [queue] { return std::optional{queue}; };
}

bool must_outlive_its_work(const sycl::queue& /*queue*/) { return false; }
bool wait_for_driver(sycl::queue& /*queue*/) { return false; }

// Workaround "allocation errors twice" (24.06): a failure also goes on a process-wide list, which
// the destructor of any copy of any queue hands to a handler that may terminate.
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

bool pin(const place& /*where*/, const void* /*start*/, std::size_t /*bytes*/) { return false; }
void unpin(const place& /*where*/, const void* /*start*/) {}

bool has_virtual_memory(const sycl::device& device) {
  return device.get_backend() == sycl::backend::omp;
}

std::unique_ptr<core::virtual_memory> make_virtual_memory(const place& where) {
  return has_virtual_memory(where.device) ? core::make_host_pages() : nullptr;
}

sycl::queue wrap_stream(const place& /*where*/, void* /*stream*/,
                        const sycl::async_handler& /*handler*/) {
  throw unsupported{"native streams need DPC++"};
}
void* stream_of(const sycl::queue& /*queue*/) { throw unsupported{"native streams need DPC++"}; }

std::size_t export_allocation(const place& /*where*/, const void* /*inside*/,
                              core::driver_handle& /*handle*/) {
  throw unsupported{"sharing between processes needs CUDA, or Level Zero under DPC++"};
}
void* import_allocation(const place& /*where*/, const core::driver_handle& /*handle*/,
                        int /*exporter*/) {
  throw unsupported{"sharing between processes needs CUDA, or Level Zero under DPC++"};
}
void close_import(const place& /*where*/, void* /*allocation*/) {}

}  // namespace cistern::on_sycl::backend
