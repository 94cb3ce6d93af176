// Memory of each kind, virtual memory, sharing between processes, and copies.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <set>

#include "base/file_descriptor.hpp"
#include "stand_in_cuda/contexts.hpp"

namespace stand_in {
namespace {

using cistern::kind;
using core::address_of;
using core::pointer_to;
using core::range;

// What cuMemCreate makes. The simulated device provides it at its first mapping.
struct physical_memory {
  CUctx_st& card;
  std::size_t bytes;
  core::address first_mapping = 0;
};

struct mapping {
  std::shared_ptr<physical_memory> pages;
  std::set<int> reached_by{};
};

struct memory_state {
  std::map<core::address, std::size_t> allocations;  // of device memory
  std::map<core::address, std::size_t> registered;
  std::map<core::address, mapping> mappings;
  std::map<CUmemGenericAllocationHandle, std::shared_ptr<physical_memory>> handles;
  CUmemGenericAllocationHandle last_handle = 0;
  std::map<core::address, int> exported_files;
  std::size_t peer_bytes = 0;
};

memory_state& memory() {
  static auto* const only = new memory_state;
  return *only;
}

// Empty if there is none.
range range_around(const std::map<core::address, std::size_t>& ranges, core::address where) {
  const auto above = ranges.upper_bound(where);
  if (above == ranges.begin()) return {};
  const range below{std::prev(above)->first, std::prev(above)->second};
  return below.contains(where) ? below : range{};
}

mapping* mapping_around(core::address where) {
  const auto above = memory().mappings.upper_bound(where);
  if (above == memory().mappings.begin()) return nullptr;
  auto& [start, found] = *std::prev(above);
  return where - start < found.pages->bytes ? &found : nullptr;
}

// With the card that allocated it.
std::pair<kind, CUctx_st*> kind_of(const void* pointer) {
  for (int i = 0; i < card_count; ++i) {
    const kind found = card_at(i).gpu.classify(pointer);
    if (found != kind::host) return {found, &card_at(i)};
  }
  const bool is_registered = range_around(memory().registered, address_of(pointer)).size != 0;
  return {is_registered ? kind::pinned : kind::host, nullptr};
}

core::address allocate(kind of, std::size_t bytes) {
  require(bytes != 0);
  require_safe_beside_captures();
  const core::address start = current_card().gpu.source(of).allocate(bytes, 512);
  require(start != 0, CUDA_ERROR_OUT_OF_MEMORY);
  if (of == kind::device) memory().allocations[start] = bytes;
  return start;
}

// It waits for the whole card.
void release(core::address start, bool is_pinned) {
  const auto [of, card] = kind_of(pointer_to(start));
  require(card != nullptr && (of == kind::pinned) == is_pinned);
  require_safe_beside_captures();
  finish_work(current_card());
  require(of != kind::device || memory().allocations.erase(start) == 1);
  if (const auto exported = memory().exported_files.extract(start)) close(exported.mapped());
  card->gpu.source(of).release({start, 0});
}

// This is stricter than the real driver, which would pass a plain allocation through the host.
void require_access(const CUctx_st& card, core::address where) {
  const CUctx_st* const holder = card_holding(pointer_to(where));
  if (holder == nullptr || holder == &card) return;
  const mapping* const mapped = mapping_around(where);
  require(mapped != nullptr ? mapped->reached_by.contains(card.ordinal)
                            : has_peer_access(card, *holder),
          CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

// Makes an allocation's bytes those of a file, which another process can map too.
void share_through(int file, range allocation) {
  require(mmap(bytes_at(pointer_to(allocation.start), 1).data(), allocation.size,
               PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
}

struct ipc_fields {
  std::int64_t process, file;
  std::size_t bytes;
  std::array<char, 40> unused{};
};

}  // namespace

std::span<std::byte> bytes_at(const void* pointer, std::size_t most) {
  CUctx_st* const card = card_holding(pointer);
  if (card == nullptr) return {static_cast<std::byte*>(const_cast<void*>(pointer)), most};
  const mapping* const mapped = mapping_around(address_of(pointer));
  if (mapped != nullptr && !mapped->reached_by.contains(card->ordinal))
    throw std::logic_error{"touched a mapping to which the card has no access"};
  return card->gpu.memory.bytes_at(pointer, most);
}

void free_allocations_of(CUctx_st& card) {
  std::erase_if(memory().allocations, [&](const auto& allocation) {
    const bool is_its = card_holding(pointer_to(allocation.first)) == &card;
    if (is_its) card.gpu.memory.release({allocation.first, 0});
    return is_its;
  });
}

void move(core::byte_copy what) {
  while (what.bytes != 0) {
    const auto from = bytes_at(what.from, what.bytes);
    const auto to = bytes_at(what.to, from.size());
    std::memcpy(to.data(), from.data(), to.size());
    what = {what.to + to.size(), what.from + to.size(), what.bytes - to.size()};
  }
}

}  // namespace stand_in

using namespace stand_in;

// ---- Allocations

CUresult cuMemGetInfo_v2(size_t* left, size_t* total) {
  return call(__func__, [&] {
    *left = *current_card().gpu.free_bytes();
    *total = current_card().gpu.memory.capacity();
  });
}

CUresult cuMemAlloc_v2(CUdeviceptr* start, size_t bytes) {
  return call(__func__, [&] { *start = allocate(kind::device, bytes); });
}

CUresult cuMemAllocManaged(CUdeviceptr* start, size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    require(flags == CU_MEM_ATTACH_GLOBAL);
    *start = allocate(kind::shared, bytes);
  });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    require(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    *start = pointer_to(allocate(kind::pinned, bytes));
  });
}

CUresult cuMemFree_v2(CUdeviceptr start) {
  return call(__func__, [&] { release(start, false); });
}

CUresult cuMemFreeHost(void* start) {
  return call(__func__, [&] { release(address_of(start), true); });
}

CUresult cuMemHostRegister_v2(void* start, size_t bytes, unsigned flags) {
  return call(__func__, [&] {
    current_card();
    require(flags == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    require(kind_of(start).first == kind::host, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    memory().registered[address_of(start)] = bytes;
  });
}

CUresult cuMemHostUnregister(void* start) {
  return call(__func__, [&] {
    current_card();
    require(memory().registered.erase(address_of(start)) == 1,
            CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  });
}

// Of an address that it does not know, every attribute is 0.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* which, void** answers,
                                CUdeviceptr pointer) {
  return call(__func__, [&] {
    const kind of = kind_of(pointer_to(pointer)).first;
    const unsigned type = of == kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < count; ++i) {
      unsigned& answer = *static_cast<unsigned*>(answers[i]);
      if (which[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
        answer = of == kind::shared ? 1 : 0;
      } else {
        require(which[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
        answer = of == kind::host ? 0 : type;
      }
    }
  });
}

// ---- Virtual memory

bool stand_in_can_reach(int card, const void* pointer) {
  const mapping* const mapped = mapping_around(address_of(pointer));
  return mapped != nullptr && mapped->reached_by.contains(card);
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
  return call(__func__, [&] { *bytes = card_at(properties->location.id).gpu.memory.page_size(); });
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t /*alignment*/,
                             CUdeviceptr /*hint*/, unsigned long long /*flags*/) {
  return call(__func__, [&] { *start = current_card().gpu.memory.reserve(bytes); });
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
  return call(__func__, [&] { current_card().gpu.memory.unreserve({start, bytes}); });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long /*flags*/) {
  return call(__func__, [&] {
    require(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
            properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
            properties->allocFlags.gpuDirectRDMACapable == 1);
    CUctx_st& card = card_at(properties->location.id);
    require(bytes <= *card.gpu.free_bytes(), CUDA_ERROR_OUT_OF_MEMORY);
    memory().handles[*handle = ++memory().last_handle] =
        std::make_shared<physical_memory>(physical_memory{card, bytes});
  });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* pointer) {
  return call(__func__, [&] {
    const mapping* const mapped = mapping_around(address_of(pointer));
    require(mapped != nullptr);
    memory().handles[*handle = ++memory().last_handle] = mapped->pages;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return call(__func__, [&] { require(memory().handles.erase(handle) == 1); });
}

CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long /*flags*/) {
  return call(__func__, [&] {
    const std::shared_ptr<physical_memory> pages = memory().handles.at(handle);
    require(offset == 0 && bytes == pages->bytes);
    simulated::device_memory& device = pages->card.gpu.memory;
    require(pages->first_mapping == 0 ? device.map({start, bytes})
                                      : device.map_again({pages->first_mapping, bytes}, start),
            CUDA_ERROR_OUT_OF_MEMORY);
    if (pages->first_mapping == 0) pages->first_mapping = start;
    memory().mappings[start] = {pages};
  });
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
  return call(__func__, [&] {
    mapping& mapped = memory().mappings.at(start);
    require(bytes == mapped.pages->bytes);
    for (const auto& [from, flags] : std::span{access, count}) {
      require(from.type == CU_MEM_LOCATION_TYPE_DEVICE &&
              flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
      const int owner = mapped.pages->card.ordinal;
      require(from.id == owner || have_a_path(from.id, owner), CUDA_ERROR_INVALID_DEVICE);
      mapped.reached_by.insert(from.id);
    }
  });
}

// It waits for nothing.
CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  return call(__func__, [&] {
    memory().mappings.at(start).pages->card.gpu.memory.unmap({start, bytes});
    memory().mappings.erase(start);
  });
}

// ---- Sharing between processes

CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, size_t* bytes, CUdeviceptr inside) {
  return call(__func__, [&] {
    const range whole = range_around(memory().allocations, inside);
    require(whole.size != 0, CUDA_ERROR_NOT_FOUND);
    *start = whole.start;
    *bytes = whole.size;
  });
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr start) {
  return call(__func__, [&] {
    const range whole{start, memory().allocations.at(start)};
    const auto [entry, is_new] = memory().exported_files.try_emplace(start);
    if (is_new) {
      entry->second = memfd_create("stand-in", MFD_CLOEXEC);
      const auto contents = bytes_at(pointer_to(start), whole.size);
      require(std::cmp_equal(write(entry->second, contents.data(), whole.size), whole.size));
      share_through(entry->second, whole);
    }
    *handle = std::bit_cast<CUipcMemHandle>(ipc_fields{getpid(), entry->second, whole.size});
  });
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* start, CUipcMemHandle handle, unsigned flags) {
  return call(__func__, [&] {
    const auto fields = std::bit_cast<ipc_fields>(handle);
    require(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    require(fields.process != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    const core::file_descriptor file{
        open(fmt::format("/proc/{}/fd/{}", fields.process, fields.file).c_str(), O_RDWR)};
    *start = allocate(kind::device, fields.bytes);
    share_through(file.get(), {*start, fields.bytes});
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr start) {
  return call(__func__, [&] { release(start, false); });
}

// ---- Commands

std::size_t stand_in_peer_bytes() { return memory().peer_bytes; }

// A pageable source is read before the call returns, and a pageable destination written.
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call(__func__, [&] {
    for (const core::address end : {to, from}) {
      const range pinned = range_around(memory().registered, end);
      require(pinned.size == 0 || covers(pinned, {end, bytes}));
      require_access(current_card(), end);
    }
    const CUctx_st* const source = card_holding(pointer_to(from));
    const CUctx_st* const destination = card_holding(pointer_to(to));
    if (source != nullptr && destination != nullptr && source != destination) {
      memory().peer_bytes += bytes;
      if (std::getenv("STAND_IN_BROKEN_PATH") != nullptr) bytes /= 2;
    }
    const core::byte_copy what{static_cast<std::byte*>(pointer_to(to)),
                               static_cast<std::byte*>(pointer_to(from)), bytes};
    const core::marker_ptr done = submit(stream, [what] { move(what); });
    if (kind_of(what.to).first == kind::host || kind_of(what.from).first == kind::host)
      done->wait();
  });
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* plane, CUstream stream) {
  return call(__func__, [&] {
    require(plane->srcMemoryType == CU_MEMORYTYPE_UNIFIED &&
            plane->dstMemoryType == CU_MEMORYTYPE_UNIFIED);
    require(plane->srcXInBytes + plane->srcY + plane->dstXInBytes + plane->dstY == 0);
    require(std::min(plane->srcPitch, plane->dstPitch) >= plane->WidthInBytes);
    submit(stream, [p = *plane] {
      for (std::size_t y = 0; y < p.Height; ++y) {
        move({static_cast<std::byte*>(pointer_to(p.dstDevice + y * p.dstPitch)),
              static_cast<std::byte*>(pointer_to(p.srcDevice + y * p.srcPitch)), p.WidthInBytes});
      }
    });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return call(__func__, [&] {
    require(kind_of(pointer_to(to)).first != kind::host);
    submit(stream, [=] {
      for (std::size_t done = 0; done < bytes;) {
        const auto part = bytes_at(pointer_to(to + done), bytes - done);
        std::memset(part.data(), value, part.size());
        done += part.size();
      }
    });
  });
}

CUresult cuMemPrefetchAsync(CUdeviceptr start, size_t /*bytes*/, CUdevice card, CUstream stream) {
  return call(__func__, [&] {
    require(kind_of(pointer_to(start)).first == kind::shared && card_at(card).is_open);
    submit(stream, {});
  });
}
