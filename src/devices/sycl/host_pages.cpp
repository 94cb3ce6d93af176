#include "devices/sycl/host_pages.hpp"

#include <sys/mman.h>

#include <cistern/error.hpp>

#include <cerrno>
#include <system_error>

#include "base/text.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::core {
namespace {

class host_pages final : public virtual_memory {
public:
  [[nodiscard]] std::size_t page_size() const override { return usable_page_size(4 * KiB); }

  address reserve(std::size_t bytes) override {
    void* const start = mmap(nullptr, bytes, PROT_NONE, reservation, -1, 0);
    return start != MAP_FAILED ? address_of(start) : 0;
  }

  void unreserve(range space) override {
    require(munmap(pointer_to(space.start), space.size) == 0);
  }

  // Only a shared mapping can be mapped again.
  bool map(range pages) override {
    return mmap(pointer_to(pages.start), pages.size, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }

  [[nodiscard]] bool can_map_again() const override { return true; }

  // With an old size of 0, mremap leaves the first mapping in place.
  bool map_again(range mapped, address at) override {
    return mremap(pointer_to(mapped.start), 0, mapped.size, MREMAP_MAYMOVE | MREMAP_FIXED,
                  pointer_to(at)) != MAP_FAILED;
  }

  void unmap(range pages) override {
    require(mmap(pointer_to(pages.start), pages.size, PROT_NONE, reservation | MAP_FIXED, -1, 0) !=
            MAP_FAILED);
  }

private:
  static constexpr int reservation = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

  static void require(bool succeeded) {
    if (!succeeded)
      throw operation_failed{
          fmt::format("cannot unmap memory: {}", std::generic_category().message(errno))};
  }
};

}  // namespace

std::unique_ptr<virtual_memory> make_host_pages() { return std::make_unique<host_pages>(); }

}  // namespace cistern::core
