#include "engine/debug/profiler_range.hpp"

#ifdef CISTERN_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif
#ifdef CISTERN_HAS_ITT
#include <ittnotify.h>
#endif

namespace cistern::engine {
namespace {

// The first call to either interface loads the profiler that the environment names.
#ifdef CISTERN_HAS_NVTX
nvtxDomainHandle_t nvtx_domain() {
  static auto* const domain = nvtxDomainCreateA("Cistern");
  return domain;
}
#endif

#ifdef CISTERN_HAS_ITT
const __itt_domain* itt_domain() {
  static const __itt_domain* const domain = __itt_domain_create("Cistern");
  return domain;
}

__itt_id itt_id_of(profiler_range* range) { return __itt_id_make(range, 0); }
#endif

}  // namespace

profiler_range::profiler_range([[maybe_unused]] const char* name,
                               [[maybe_unused]] std::uint64_t bytes) {
#ifdef CISTERN_HAS_NVTX
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  range.payloadType = bytes != 0 ? NVTX_PAYLOAD_TYPE_UNSIGNED_INT64 : NVTX_PAYLOAD_UNKNOWN;
  range.payload.ullValue = bytes;
  nvtx_range_ = nvtxDomainRangeStartEx(nvtx_domain(), &range);
#endif
#ifdef CISTERN_HAS_ITT
  has_itt_task_ = itt_domain() != nullptr && itt_domain()->flags != 0;
  if (has_itt_task_) {
    __itt_id_create(itt_domain(), itt_id_of(this));
    __itt_task_begin_overlapped(itt_domain(), itt_id_of(this), __itt_null,
                                __itt_string_handle_create(name));
  }
#endif
}

profiler_range::~profiler_range() {
#ifdef CISTERN_HAS_NVTX
  nvtxDomainRangeEnd(nvtx_domain(), nvtx_range_);
#endif
#ifdef CISTERN_HAS_ITT
  if (has_itt_task_) {
    __itt_task_end_overlapped(itt_domain(), itt_id_of(this));
    __itt_id_destroy(itt_domain(), itt_id_of(this));
  }
#endif
}

}  // namespace cistern::engine
