// DPC++ from 2025.0: native streams, and allocations shared between processes.

#include <sys/syscall.h>
#include <unistd.h>

#include <bit>

#include "base/file_descriptor.hpp"
#include "base/text.hpp"
#include "devices/sycl/backend.hpp"

namespace cistern::on_sycl::backend {
namespace {

constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;

// Both drivers return 0 for success.
template <class... Arguments>
void call_driver(const char* library, const char* name, Arguments... arguments) {
  auto* const function = driver_function<int(Arguments...)>(library, name);
  if (function == nullptr) throw unsupported{fmt::format("{} has no {}", library, name)};
  if (const int status = function(arguments...); status != 0)
    throw driver_error{fmt::format("{} failed with status {}", name, status)};
}

void call_level_zero(const place& where, const char* name, auto... arguments) {
  call_driver("libze_loader.so.1", name, sycl::get_native<level_zero>(where.context), arguments...);
}

void require_streams(const sycl::device& device) {
  const std::string name = backend_name(device);
  if (name != "cuda" && name != "hip" && name != "opencl")
    throw unsupported{"native streams need CUDA, HIP or OpenCL, and this backend is " + name};
}

void require_in_order_opencl_queue(const sycl::context& context, void* queue) {
  constexpr unsigned its_context = 0x1090;
  constexpr unsigned its_properties = 0x1093;
  const auto ask = [&](unsigned what) {
    std::uint64_t answer = 0;
    call_driver("libOpenCL.so.1", "clGetCommandQueueInfo", queue, what, sizeof answer, &answer,
                nullptr);
    return answer;
  };
  if (queue == nullptr) throw invalid_argument{"OpenCL has no default stream"};
  auto* const expected = sycl::get_native<sycl::backend::opencl>(context);
  call_driver("libOpenCL.so.1", "clReleaseContext", expected);
  if (ask(its_context) != core::address_of(expected))
    throw context_mismatch{"this OpenCL queue is not of the device's context"};
  if (ask(its_properties) % 2 != 0) throw invalid_argument{"this OpenCL queue is out of order"};
}

void require_ipc(const place& where) {
  if (where.device.get_backend() != level_zero) {
    throw unsupported{"sharing between processes needs CUDA or Level Zero, and this backend is " +
                      backend_name(where.device)};
  }
}

// As compute-runtime lays it out (context.h). The driver takes it by value.
struct native_handle {
  std::int32_t file;
  std::array<std::byte, 12> offset_in_pool;
  std::int32_t process;  // in the older kind, 0 for device memory
  std::array<std::byte, 44> rest;
};

}  // namespace

sycl::queue wrap_stream(const place& where, void* stream, const sycl::async_handler& handler) {
  const auto& [device, context] = where;
  require_streams(device);
  if (device.get_backend() == sycl::backend::opencl) require_in_order_opencl_queue(context, stream);
  if (device.get_backend() != sycl::backend::opencl && core::address_of(stream) == 2)
    throw invalid_argument{
        "the per-thread default stream is another on each thread, so no queue can be it"};
  return sycl::detail::make_queue(core::address_of(stream), 0, context, &device, true,
                                  in_order_with(false), handler, device.get_backend());
}

void* stream_of(const sycl::queue& queue) {
  require_streams(queue.get_device());
  std::int32_t description = 0;
  void* const stream = core::pointer_to(queue.getNative(description));
  if (queue.get_backend() == sycl::backend::opencl)
    call_driver("libOpenCL.so.1", "clReleaseCommandQueue", stream);
  return stream;
}

std::size_t export_allocation(const place& where, const void* inside, core::driver_handle& handle) {
  require_ipc(where);
  void* start = nullptr;
  std::size_t size = 0;
  call_level_zero(where, "zeMemGetAddressRange", inside, &start, &size);
  call_level_zero(where, "zeMemGetIpcHandle", start, &handle);
  return core::address_of(inside) - core::address_of(start);
}

// Workaround "two kinds of handle" (Level Zero): each begins with a file descriptor of the
// exporter's. From 26.09, on Xe2 and later, it also names that process, and the driver fetches the
// descriptor itself. In any other, the descriptor must become ours.
void* import_allocation(const place& where, const core::driver_handle& handle, int exporter) {
  require_ipc(where);
  auto native = std::bit_cast<native_handle>(handle);
  const auto open = [&] {
    void* start = nullptr;
    call_level_zero(where, "zeMemOpenIpcHandle", sycl::get_native<level_zero>(where.device), native,
                    0U, &start);
    return start;
  };
  if (native.process == exporter) return open();

  const core::file_descriptor process{static_cast<int>(syscall(SYS_pidfd_open, exporter, 0))};
  const core::file_descriptor ours{
      static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), native.file, 0))};
  native.file = ours.get();
  if (native.file < 0)
    throw unsupported{"importing on Level Zero needs leave to trace the exporter"};
  return open();
}

void close_import(const place& where, void* allocation) {
  call_level_zero(where, "zeMemCloseIpcHandle", allocation);
}

}  // namespace cistern::on_sycl::backend
