// Sharing between processes. An exported allocation's bytes become those of a file.
#include <fcntl.h>
#include <sys/mman.h>

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/file_descriptor.hpp"
#include "stand_in_level_zero/model.hpp"

namespace stand_in {
namespace {

// As the real driver lays a handle out (context.h). The older form has only the first two fields.
struct [[gnu::packed]] ipc_fields {
  std::int64_t file;
  std::uint64_t offset_in_pool = 0;
  std::int32_t process = 0;
  std::uint16_t types = 0;
  std::int64_t original_file = 0;
};

bool fetches_descriptors() {
  return driver().model.is_xe2() && driver().release >= rules::fetches_descriptors;
}

void share_through(int file, core::address start, std::size_t bytes) {
  require(mmap(bytes_at(pointer_to(start), 1).data(), bytes, PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED);
}

ipc_fields export_allocation(const void* pointer) {
  auto* const found = allocation_around(pointer);
  require(found != nullptr && found->second.type == ZE_MEMORY_TYPE_DEVICE);
  auto& [start, a] = *found;
  if (a.exported_file < 0) {
    a.exported_file = memfd_create("stand-in", MFD_CLOEXEC);
    const auto contents = bytes_at(pointer_to(start), a.size);
    require(std::cmp_equal(write(a.exported_file, contents.data(), a.size), a.size));
    share_through(a.exported_file, start, a.size);
  }
  if (!fetches_descriptors()) return {.file = a.exported_file};
  return {.file = a.exported_file, .process = getpid(), .original_file = a.exported_file};
}

core::address import_file(device& on, int file) {
  struct stat status{};
  require(fcntl(file, F_GET_SEALS) >= 0 && fstat(file, &status) == 0);
  const auto bytes = static_cast<std::size_t>(status.st_size);
  const core::address start = allocate_on(on, bytes);
  share_through(file, start, bytes);
  return start;
}

core::address import_allocation(device& on, const ipc_fields& handle) {
  const bool is_own_descriptor =
      !fetches_descriptors() || (driver().release >= rules::notices_changed_descriptors &&
                                 handle.file != handle.original_file);
  if (is_own_descriptor) return import_file(on, static_cast<int>(handle.file));
  const std::string path = fmt::format("/proc/{}/fd/{}", +handle.process, +handle.file);
  require(std::filesystem::is_regular_file(path));
  return import_file(on, core::file_descriptor{open(path.c_str(), O_RDWR | O_CLOEXEC)}.get());
}

}  // namespace

void define_sharing(ze_mem_dditable_t* table) {
  define(table->pfnGetIpcHandle, [](auto, const void* pointer, ze_ipc_mem_handle_t* handle) {
    const ipc_fields fields = export_allocation(pointer);
    std::memcpy(handle, &fields, sizeof fields);
  });
  define(table->pfnOpenIpcHandle, [](auto, device* on, auto handle, auto, void** opened) {
    ipc_fields fields{};
    std::memcpy(&fields, &handle, sizeof fields);
    *opened = pointer_to(import_allocation(*on, fields));
  });
  define(table->pfnCloseIpcHandle, [](auto, const void* pointer) {
    require(driver().allocations.contains(address_of(pointer)));
    release(address_of(pointer));
  });
}

}  // namespace stand_in
