// Starting the driver, its cards and their contexts.
#include <unistd.h>

#include <cstring>

#include "stand_in_cuda/model.hpp"

namespace stand_in {
namespace {

struct planned_failure {
  CUresult status;
  int after_calls;
};

struct driver_state {
  std::mutex mutex;
  pid_t started_in = 0;
  std::array<CUctx_st, card_count> cards{{{0}, {1}, {2}}};
  std::map<std::string, planned_failure> failures;
};

driver_state& driver() {
  static auto* const only = new driver_state;
  return *only;
}

thread_local CUctx_st* current = nullptr;

}  // namespace

CUresult call(const char* function, const std::function<void()>& body) try {
  require(driver().started_in == getpid(), CUDA_ERROR_NOT_INITIALIZED);  // nor in a forked child
  const std::lock_guard lock{driver().mutex};
  const auto planned = driver().failures.find(function);
  if (planned != driver().failures.end() && planned->second.after_calls-- == 0)
    return driver().failures.extract(planned).mapped().status;
  body();
  return CUDA_SUCCESS;
} catch (const CUresult status) {
  return status;
} catch (const std::logic_error& breach) {  // of the simulated device's rules
  core::warn(fmt::format("stand-in driver: {}: {}", function, breach.what()));
  return CUDA_ERROR_INVALID_VALUE;
}

CUctx_st& card_at(int ordinal) {
  require(ordinal >= 0 && ordinal < card_count, CUDA_ERROR_INVALID_DEVICE);
  return driver().cards[static_cast<std::size_t>(ordinal)];
}

CUctx_st& current_card() {
  require(current != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  require(!current->has_faulted, CUDA_ERROR_ILLEGAL_ADDRESS);
  return *current;
}

CUctx_st* card_holding(const void* pointer) {
  for (CUctx_st& card : driver().cards) {
    if (card.gpu.memory.contains(pointer)) return &card;
  }
  return nullptr;
}

}  // namespace stand_in

using namespace stand_in;

void stand_in_fail(const char* function, int status, int after_calls) {
  const std::lock_guard lock{driver().mutex};
  driver().failures[function] = {static_cast<CUresult>(status), after_calls};
}

bool stand_in_is_open(int card) { return card_at(card).is_open; }

CUresult cuInit(unsigned /*flags*/) {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && *visible == '\0') return CUDA_ERROR_NO_DEVICE;
  if (driver().started_in == 0) driver().started_in = getpid();
  return call(__func__, [] {});
}

CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult status, const char** name) {
  switch (status) {
    case CUDA_ERROR_INVALID_VALUE: *name = "CUDA_ERROR_INVALID_VALUE"; break;
    case CUDA_ERROR_OUT_OF_MEMORY: *name = "CUDA_ERROR_OUT_OF_MEMORY"; break;
    case CUDA_ERROR_NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; break;
    case CUDA_ERROR_INVALID_DEVICE: *name = "CUDA_ERROR_INVALID_DEVICE"; break;
    default: return *name = nullptr, CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*status*/, const char** text) {
  return *text = "from the stand-in driver", CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = card_count; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice card) {
  return call(__func__, [&] {
    card_at(card);
    std::strncpy(name, "Stand-in CUDA card", static_cast<std::size_t>(length));
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice card) {
  return call(__func__, [&] { std::memset(uuid, 'a' + card_at(card).ordinal, sizeof *uuid); });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice card) {
  return call(__func__, [&] { *bytes = card_at(card).gpu.memory.capacity(); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice card) {
  return call(__func__, [&] {
    card_at(card);
    const bool lacks = which == CU_DEVICE_ATTRIBUTE_INTEGRATED ||
                       which == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED ||
                       which == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES ||
                       which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
    const bool has = which == CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY ||
                     which == CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM ||
                     which == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS ||
                     which == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
                     which == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED;
    require(has || lacks);
    *value = has ? 1 : 0;
  });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice card, CUdevice peer) {
  return call(__func__,
              [&] { *can = have_a_path(card_at(card).ordinal, card_at(peer).ordinal) ? 1 : 0; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice card) {
  return call(__func__, [&] { (*context = &card_at(card))->is_open = true; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  if (driver().started_in == 0) return CUDA_ERROR_NOT_INITIALIZED;
  return *context = current, CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }

CUresult cuCtxGetDevice(CUdevice* card) {
  return call(__func__, [&] { *card = current_card().ordinal; });
}
