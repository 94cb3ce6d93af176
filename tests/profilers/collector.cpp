// A profiler of our own, which NVTX and ITT load as they would Nsight's or VTune's. It prints each
// range as it begins and ends.
#define NVTX_NO_IMPL
#define INTEL_NO_MACRO_BODY
#include <ittnotify.h>
#include <nvtx3/nvToolsExt.h>

#include <cinttypes>
#include <cstdio>
#include <deque>
#include <map>
#include <string>

namespace {

std::deque<std::string> nvtx_domains;
std::deque<std::string> nvtx_ranges;  // by their ids

std::deque<std::string> itt_texts;
std::deque<__itt_domain> itt_domains;
std::deque<__itt_string_handle> itt_strings;
std::map<unsigned long long, std::string> itt_tasks;

nvtxDomainHandle_t create_domain(const char* name) {
  return reinterpret_cast<nvtxDomainHandle_t>(&nvtx_domains.emplace_back(name));
}

nvtxRangeId_t start_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  nvtx_ranges.push_back(*reinterpret_cast<std::string*>(domain) + '/' + range->message.ascii);
  std::printf("NVTX begin %s", nvtx_ranges.back().c_str());
  if (range->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
    std::printf(" of %" PRIu64, range->payload.ullValue);
  std::puts("");
  return nvtx_ranges.size() - 1;
}

void end_range(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) {
  std::printf("NVTX end %s\n", nvtx_ranges.at(range).c_str());
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the interfaces' names
#pragma GCC visibility push(default)
extern "C" {

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* tables =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable calls = nullptr;
  unsigned size = 0;
  if (tables->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &calls, &size) == 0) return 0;
  *calls[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *calls[NVTX_CBID_CORE2_DomainRangeStartEx] = reinterpret_cast<NvtxFunctionPointer>(start_range);
  *calls[NVTX_CBID_CORE2_DomainRangeEnd] = reinterpret_cast<NvtxFunctionPointer>(end_range);
  return 1;
}

// ITT looks each function up by its name, in a library that has this one.
const char* __itt_api_version() { return "Cistern's tests"; }

__itt_domain* __itt_domain_create(const char* name) {
  __itt_domain& domain = itt_domains.emplace_back();
  domain.flags = 1;
  domain.nameA = itt_texts.emplace_back(name).c_str();
  return &domain;
}

__itt_string_handle* __itt_string_handle_create(const char* name) {
  __itt_string_handle& handle = itt_strings.emplace_back();
  handle.strA = itt_texts.emplace_back(name).c_str();
  return &handle;
}

void __itt_task_begin_overlapped(const __itt_domain* domain, __itt_id taskid, __itt_id /*parentid*/,
                                 __itt_string_handle* name) {
  itt_tasks[taskid.d1] = std::string{domain->nameA} + '/' + name->strA;
  std::printf("ITT begin %s\n", itt_tasks[taskid.d1].c_str());
}

void __itt_task_end_overlapped(const __itt_domain* /*domain*/, __itt_id taskid) {
  std::printf("ITT end %s\n", itt_tasks.at(taskid.d1).c_str());
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
