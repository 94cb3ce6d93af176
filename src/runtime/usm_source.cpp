#include "runtime/usm_source.hpp"

#include <sys/mman.h>

#include <new>

#include "backend/backend.hpp"
#include "base/size.hpp"
#include "base/text.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

// Touching fresh memory page by page is several times slower than a copy into it.
void* allocate_on_host(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 * core::MiB;
  void* const start = ::operator new(bytes, std::align_val_t{core::granule}, std::nothrow);
  if (start != nullptr && bytes >= 16 * huge_page) {
    madvise(core::pointer_to(core::round_up(core::address_of(start), huge_page)),
            core::round_down(bytes, huge_page) - huge_page, MADV_HUGEPAGE);
  }
  return start;
}

class usm_source final : public core::memory_source, core::virtual_memory {
public:
  usm_source(const sycl::context& context, const sycl::device& device, kind memory,
             std::weak_ptr<pool_state> owner)
      : context_{context},
        device_{device},
        kind_{memory},
        owner_{std::move(owner)},
        capacity_{capacity_of(device, memory)},
        largest_{memory == kind::host ? capacity_ : backend::allocation_limit(device, capacity_)},
        description_{fmt::format("{} memory on {}", to_string(memory),
                                 core::trimmed(device.get_info<sycl::info::device::name>()))},
        pages_{memory == kind::device ? backend::make_virtual_memory(device, context) : nullptr} {}

  core::address allocate(std::size_t bytes) override {
    const core::address start = core::address_of(ask_driver(bytes));
    if (start == 0) {
      backend::discard_allocation_error();
    } else if (!process::get().addresses.add({start, bytes}, owner_)) {
      return_to_driver(start);
      reject_collision();
    }
    return start;
  }

  void release(core::range slab) override {
    process::get().addresses.remove(slab.start);
    return_to_driver(slab.start);
  }

  [[nodiscard]] std::size_t capacity() const override { return capacity_; }
  [[nodiscard]] std::size_t largest_block() const override { return largest_; }
  [[nodiscard]] std::string description() const override { return description_; }
  core::virtual_memory* mappable() override { return pages_ ? this : nullptr; }

private:
  [[nodiscard]] void* ask_driver(std::size_t bytes) const {
    try {
      switch (kind_) {
        case kind::device:
          return sycl::aligned_alloc_device(core::granule, bytes, device_, context_);
        case kind::pinned: return sycl::aligned_alloc_host(core::granule, bytes, context_);
        case kind::shared:
          return sycl::aligned_alloc_shared(core::granule, bytes, device_, context_);
        case kind::host: return allocate_on_host(bytes);
      }
    } catch (const sycl::exception&) {  // some backends throw where the specification says null
      return nullptr;
    }
    return nullptr;
  }

  void return_to_driver(core::address start) const {
    if (kind_ == kind::host) {
      ::operator delete(core::pointer_to(start), std::align_val_t{core::granule});
    } else {
      call_sycl("free memory", [&] { sycl::free(core::pointer_to(start), context_); });
    }
  }

  [[noreturn]] void reject_collision() const {
    throw unsupported{"the driver gave " + description_ +
                      " an address that another context also uses; keep to one of the two"};
  }

  [[nodiscard]] std::size_t page_size() const override {
    if (page_ == 0) page_ = call_sycl("query the page size", [&] { return pages_->page_size(); });
    return page_;
  }

  core::address reserve(std::size_t bytes) override {
    const core::address start = pages_->reserve(bytes);
    if (start == 0 || process::get().addresses.add({start, bytes}, owner_)) return start;
    call_sycl("free address space", [&] { pages_->unreserve({start, bytes}); });
    reject_collision();
  }

  void unreserve(core::range space) override {
    process::get().addresses.remove(space.start);
    call_sycl("free address space", [&] { pages_->unreserve(space); });
  }

  bool map(core::range pages) override { return pages_->map(pages); }
  bool map_again(core::range mapped, core::address at) override {
    return pages_->map_again(mapped, at);
  }

  void unmap(core::range pages) override {
    call_sycl("unmap memory", [&] { pages_->unmap(pages); });
  }

  const sycl::context context_;
  const sycl::device device_;
  const kind kind_;
  const std::weak_ptr<pool_state> owner_;
  const std::size_t capacity_;
  const std::size_t largest_;
  const std::string description_;
  const std::unique_ptr<core::virtual_memory> pages_;
  mutable std::atomic<std::size_t> page_{0};
};

}  // namespace

std::shared_ptr<core::memory_source> make_usm_source(const sycl::context& context,
                                                     const sycl::device& device, kind memory,
                                                     std::weak_ptr<pool_state> owner) {
  return std::make_shared<usm_source>(context, device, memory, std::move(owner));
}

std::size_t total_memory(const sycl::device& device, kind memory) {
  const bool on_host = memory == kind::pinned || memory == kind::host;
  return on_host ? backend::host_memory_size() : backend::memory_size(device);
}

std::size_t capacity_of(const sycl::device& device, kind memory) {
  const bool on_device = memory == kind::device || memory == kind::shared;
  if (on_device && !backend::knows_memory_size(device)) return core::largest_request;
  return total_memory(device, memory) + (memory == kind::shared ? backend::host_memory_size() : 0);
}

}  // namespace cistern::detail
