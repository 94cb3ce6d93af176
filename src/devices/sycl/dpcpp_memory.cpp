// DPC++ from 2025.0: virtual memory, and pinning.

#include <algorithm>
#include <map>
#include <mutex>

#include "base/finally.hpp"
#include "devices/sycl/backend.hpp"
#include "devices/sycl/host_pages.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::on_sycl::backend {
namespace {

namespace oneapi = sycl::ext::oneapi::experimental;

class device_pages final : public core::virtual_memory {
public:
  device_pages(sycl::device device, sycl::context context)
      : device_{std::move(device)}, context_{std::move(context)} {}

  // Reservations must suit the context, and mappings the device.
  [[nodiscard]] std::size_t page_size() const override {
    return core::usable_page_size(call_sycl("query the page size", [&] {
      return std::max(oneapi::get_mem_granularity(device_, context_),
                      oneapi::get_mem_granularity(context_));
    }));
  }

  core::address reserve(std::size_t bytes) override {
    try {
      return oneapi::reserve_virtual_mem(bytes, context_);
    } catch (const sycl::exception&) {
      return 0;
    }
  }

  void unreserve(core::range space) override {
    call_sycl("free address space",
              [&] { oneapi::free_virtual_mem(space.start, space.size, context_); });
  }

  bool map(core::range pages) override {
    return map_at(pages, [&] { return oneapi::physical_mem{device_, context_, pages.size}; });
  }

  [[nodiscard]] bool can_map_again() const override { return can_map_again_; }

  bool map_again(core::range mapped, core::address at) override {
    return map_at({at, mapped.size}, [&] {
      const std::lock_guard lock{mutex_};
      return mapped_.at(mapped.start);
    });
  }

  void unmap(core::range pages) override {
    std::unique_lock lock{mutex_};
    const auto memory = mapped_.extract(pages.start);  // released with its last mapping
    lock.unlock();
    call_sycl("unmap memory",
              [&] { oneapi::unmap(core::pointer_to(pages.start), pages.size, context_); });
  }

private:
  // Only a failure to make the pages is a shortage. The runtime maps them and then grants access,
  // so a failure of that leaves them mapped.
  bool map_at(core::range pages, auto get_memory) {
    std::optional<oneapi::physical_mem> memory;
    try {
      memory = get_memory();
    } catch (const sycl::exception&) {
      return false;
    }
    call_sycl("map memory", [&] {
      const auto undo = core::undo_on_failure(
          [&] { oneapi::unmap(core::pointer_to(pages.start), pages.size, context_); });
      memory->map(pages.start, pages.size, oneapi::address_access_mode::read_write);
    });
    const std::lock_guard lock{mutex_};
    mapped_.emplace(pages.start, *std::move(memory));
    return true;
  }

  sycl::device device_;
  sycl::context context_;
  const bool can_map_again_ = core::can_map_pages_twice(backend_name(device_));
  std::mutex mutex_;
  std::map<core::address, oneapi::physical_mem> mapped_;
};

}  // namespace

std::optional<std::size_t> free_memory(const sycl::device& device) {
  try {
    if (!device.has(sycl::aspect::ext_intel_free_memory)) return std::nullopt;
    return device.get_info<sycl::ext::intel::info::device::free_memory>();
  } catch (const sycl::exception&) {  // Level Zero answers only with its management interface on
    return std::nullopt;
  }
}

bool has_virtual_memory(const sycl::device& device) {
  return device.has(device.is_cpu() ? sycl::aspect::usm_system_allocations
                                    : sycl::aspect::ext_oneapi_virtual_mem);
}

std::unique_ptr<core::virtual_memory> make_virtual_memory(const place& where) {
  const auto& [device, context] = where;
  if (!std::ranges::all_of(context.get_devices(), has_virtual_memory)) return nullptr;
  if (device.is_cpu()) return core::make_host_pages();
  return std::make_unique<device_pages>(device, context);
}

bool pin(const place& where, const void* start, std::size_t bytes) {
  if (where.device.get_backend() != sycl::backend::ext_oneapi_level_zero) return false;
  oneapi::prepare_for_device_copy(start, bytes, where.context);
  return true;
}

void unpin(const place& where, const void* start) {
  oneapi::release_from_device_copy(start, where.context);
}

}  // namespace cistern::on_sycl::backend
