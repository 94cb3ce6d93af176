// The part of NVIDIA's driver API that Cistern uses, as of CUDA 12.0. It is declared here and found
// with dlopen, so that neither building nor running needs a toolkit. The tests' stand-in driver is
// compiled against NVIDIA's own header, and so checks these declarations.
#pragma once

#include <string>

#include "device/device.hpp"

namespace cistern::on_cuda {

using core::address;
using handle = void*;  // a context, stream, event, module, function or graph

enum class status : int {  // NOLINT(performance-enum-size): the driver's own type
  success = 0,
  out_of_memory = 2,
  deinitialized = 4,  // the process is ending
  invalid_context = 201,
  not_ready = 600,
  peer_access_already_enabled = 704,
  context_is_destroyed = 709,
  joins_a_capture = 906,  // the legacy stream would have to wait for one that is capturing
};

// The numbers that name the default streams. Null is the legacy one too.
inline constexpr address legacy_stream = 1;
inline constexpr address per_thread_stream = 2;

// The driver's name for it, and its description.
std::string describe(status result);
// Null without the driver, or if it has no such function.
void* driver_symbol(const char* name);
[[noreturn]] void throw_missing(const char* function);
[[noreturn]] void throw_failure(const char* function, status result);

// A function of the driver. Calling it throws driver_error if it fails.
template <class... Parameters>
class entry {
public:
  explicit entry(const char* name)
      : name_{name}, function_{reinterpret_cast<decltype(function_)>(driver_symbol(name))} {}

  void operator()(Parameters... arguments) const { unless(status::success, arguments...); }

  // False for the one failure that the caller expects.
  bool unless(status expected, Parameters... arguments) const {
    const status result = attempt(arguments...);
    if (result != status::success && result != expected) throw_failure(name_, result);
    return result == status::success;
  }

  status attempt(Parameters... arguments) const {
    if (function_ == nullptr) throw_missing(name_);
    return function_(arguments...);
  }

  explicit operator bool() const { return function_ != nullptr; }

private:
  const char* name_;
  status (*function_)(Parameters...);
};

struct location {
  int type = 1;  // a device
  int ordinal;
};

inline constexpr int as_file_descriptor = 1;  // a type of handle

struct page_properties {
  int type = 1;  // not migrating
  int handle_types = 0;
  location where;
  void* security_attributes = nullptr;
  std::uint8_t compression = 0;
  bool allows_rdma = false;
  std::array<std::uint8_t, 6> reserved{};
};

struct page_access {
  location from;
  int flags = 3;  // to read and to write
};

struct plane_copy {
  struct end {
    std::size_t x = 0;
    std::size_t y = 0;
    int memory_type = 4;  // any, by its address
    const void* on_host = nullptr;
    const void* start;
    handle array = nullptr;
    std::size_t pitch;
  } from, to;
  std::size_t row_bytes;
  std::size_t rows;
};

struct driver_api {
  using size_t = std::size_t;
  using pages = std::uint64_t;

  entry<unsigned> Init{"cuInit"};
  entry<int*> DriverGetVersion{"cuDriverGetVersion"};
  entry<status, const char**> GetErrorName{"cuGetErrorName"};
  entry<status, const char**> GetErrorString{"cuGetErrorString"};

  entry<int*> DeviceGetCount{"cuDeviceGetCount"};
  entry<char*, int, int> DeviceGetName{"cuDeviceGetName"};
  entry<char*, int> DeviceGetUuid{"cuDeviceGetUuid_v2"};
  entry<size_t*, int> DeviceTotalMem{"cuDeviceTotalMem_v2"};
  entry<int*, int, int> DeviceGetAttribute{"cuDeviceGetAttribute"};
  entry<int*, int, int> DeviceCanAccessPeer{"cuDeviceCanAccessPeer"};
  entry<handle*, int> DevicePrimaryCtxRetain{"cuDevicePrimaryCtxRetain"};

  entry<handle*> CtxGetCurrent{"cuCtxGetCurrent"};
  entry<handle> CtxSetCurrent{"cuCtxSetCurrent"};
  entry<handle, std::uint64_t*> CtxGetId{"cuCtxGetId"};
  entry<int*> CtxGetDevice{"cuCtxGetDevice"};
  entry<handle, unsigned> CtxEnablePeerAccess{"cuCtxEnablePeerAccess"};
  entry<> CtxSynchronize{"cuCtxSynchronize"};

  entry<size_t*, size_t*> MemGetInfo{"cuMemGetInfo_v2"};
  entry<address*, size_t> MemAlloc{"cuMemAlloc_v2"};
  entry<address*, size_t, unsigned> MemAllocManaged{"cuMemAllocManaged"};
  entry<address*, size_t, unsigned> MemHostAlloc{"cuMemHostAlloc"};
  entry<address> MemFree{"cuMemFree_v2"};
  entry<address> MemFreeHost{"cuMemFreeHost"};
  entry<address, size_t, unsigned> MemHostRegister{"cuMemHostRegister_v2"};
  entry<address> MemHostUnregister{"cuMemHostUnregister"};
  entry<unsigned, const int*, void**, const void*> PointerGetAttributes{"cuPointerGetAttributes"};

  entry<size_t*, const page_properties*, int> MemGetGranularity{"cuMemGetAllocationGranularity"};
  entry<address*, size_t, size_t, address, std::uint64_t> MemAddressReserve{"cuMemAddressReserve"};
  entry<address, size_t> MemAddressFree{"cuMemAddressFree"};
  entry<pages*, size_t, const page_properties*, std::uint64_t> MemCreate{"cuMemCreate"};
  entry<pages*, address> MemRetainAllocationHandle{"cuMemRetainAllocationHandle"};
  entry<pages> MemRelease{"cuMemRelease"};
  entry<address, size_t, size_t, pages, std::uint64_t> MemMap{"cuMemMap"};
  entry<address, size_t, const page_access*, size_t> MemSetAccess{"cuMemSetAccess"};
  entry<address, size_t> MemUnmap{"cuMemUnmap"};

  // The driver takes an IPC handle by value.
  entry<address*, size_t*, address> MemGetAddressRange{"cuMemGetAddressRange_v2"};
  entry<core::driver_handle*, address> IpcGetMemHandle{"cuIpcGetMemHandle"};
  entry<address*, core::driver_handle, unsigned> IpcOpenMemHandle{"cuIpcOpenMemHandle_v2"};
  entry<address> IpcCloseMemHandle{"cuIpcCloseMemHandle"};

  entry<handle*, unsigned> StreamCreate{"cuStreamCreate"};
  entry<handle> StreamDestroy{"cuStreamDestroy_v2"};
  entry<handle, handle*> StreamGetCtx{"cuStreamGetCtx"};
  entry<handle, std::uint64_t*> StreamGetId{"cuStreamGetId"};
  entry<handle> StreamQuery{"cuStreamQuery"};
  entry<handle> StreamSynchronize{"cuStreamSynchronize"};
  entry<handle, handle, unsigned> StreamWaitEvent{"cuStreamWaitEvent"};

  entry<handle*, unsigned> EventCreate{"cuEventCreate"};
  entry<handle, handle> EventRecord{"cuEventRecord"};
  entry<handle> EventQuery{"cuEventQuery"};
  entry<handle> EventSynchronize{"cuEventSynchronize"};

  entry<void*, const void*, size_t, handle> MemcpyAsync{"cuMemcpyAsync"};
  entry<const plane_copy*, handle> Memcpy2DAsync{"cuMemcpy2DAsync_v2"};
  entry<void*, std::byte, size_t, handle> MemsetD8Async{"cuMemsetD8Async"};
  entry<void*, size_t, int, handle> MemPrefetchAsync{"cuMemPrefetchAsync"};

  entry<handle*, const char*> ModuleLoadData{"cuModuleLoadData"};
  entry<handle*, handle, const char*> ModuleGetFunction{"cuModuleGetFunction"};
  // A grid and a block of three extents each, shared bytes, a stream, and two forms of arguments.
  entry<handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, handle,
        const void**, void**>
      LaunchKernel{"cuLaunchKernel"};

  entry<int*> ThreadExchangeStreamCaptureMode{"cuThreadExchangeStreamCaptureMode"};
  entry<handle, int*> StreamIsCapturing{"cuStreamIsCapturing"};
  entry<handle, int*, std::uint64_t*, handle*, void*, void*> StreamGetCaptureInfo{
      "cuStreamGetCaptureInfo_v2"};
  entry<handle*, void*, void (*)(void*), unsigned, unsigned> UserObjectCreate{"cuUserObjectCreate"};
  entry<handle, handle, unsigned, unsigned> GraphRetainUserObject{"cuGraphRetainUserObject"};
};

// Loads the driver, which does not start it.
const driver_api& cu();

// Makes a context the thread's current one, and puts the caller's back at its end. Other libraries
// take that for their current device.
class context_scope {
public:
  // Only puts it back, after code that may change it. It does nothing without the driver.
  context_scope();
  // Also lets the thread make any call while some stream is capturing a graph. By default the
  // driver refuses most, and ruins that capture.
  explicit context_scope(handle context);
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope();

private:
  handle const callers_;
  std::optional<int> callers_capture_mode_;
};

}  // namespace cistern::on_cuda
