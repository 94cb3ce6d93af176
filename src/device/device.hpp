// All that the engine knows of a device. Implementations are thread-safe, and throw only Cistern's
// own exceptions.
#pragma once

#include <unistd.h>
#include <cistern/device_info.hpp>
#include <cistern/kind.hpp>
#include <cistern/options.hpp>

#include <array>

#include "base/host_memory.hpp"
#include "device/stream.hpp"
#include "pool/memory_source.hpp"

namespace cistern::core {

struct device_facts {
  device_info info;  // without its resource string, which the engine gives it
  std::string uuid;  // empty if unknown
  std::string driver_version{};
  int ordinal = 0;  // as its driver counts devices, where that matters to other libraries

  bool knows_memory_size = true;
  // The host may touch one part of an allocation of this kind while the device uses another.
  bool shares_pinned_allocations = false;
  bool shares_shared_allocations = false;
  // The driver's free waits for every kernel on the device, whatever memory that uses.
  bool free_waits_for_device = false;
  // A range that context_api::pin() has pinned serves as pinned memory does, for kernels too.
  bool kernels_reach_pinned_ranges = false;
  // The driver reads or writes a copy's pageable end during the call that submits it.
  bool copies_pageable_at_once = false;
  // The usual context spans other devices too; and that costs host memory.
  bool has_siblings = false;
  bool mirrors_to_siblings = false;

  [[nodiscard]] bool is_cpu() const { return info.type == "cpu"; }
  // The most of a kind that pools may take. Shared memory can overflow to the host.
  [[nodiscard]] std::size_t capacity(kind memory) const {
    if (memory == kind::pinned || memory == kind::host) return host_memory_size();
    if (!knows_memory_size) return largest_request;
    return info.memory_bytes + (memory == kind::shared ? host_memory_size() : 0);
  }
  [[nodiscard]] bool allows_concurrent_access(kind memory) const {
    return memory == kind::host || (memory == kind::pinned && shares_pinned_allocations) ||
           (memory == kind::shared && shares_shared_allocations);
  }
};

using driver_handle = std::array<std::byte, 64>;  // names an allocation to another process

// No driver opens a handle in the process that made it.
inline void require_other_process(int exporter) {
  if (exporter == getpid())
    throw invalid_argument{"this handle is the process's own; use the block's pointer"};
}

class device_api;

// One device in one of its runtime's contexts: where streams and memory come from.
class context_api {
public:
  virtual ~context_api() = default;

  [[nodiscard]] virtual device_api& owner() const = 0;
  // The contexts of two devices give the same number if a pointer of one is valid in the other.
  [[nodiscard]] virtual std::size_t address_space() const = 0;

  // Device, pinned or shared memory, with virtual memory where there is some.
  virtual memory_source& source(kind memory) = 0;
  // Which of those a pointer is in. Any other counts as pageable host memory.
  [[nodiscard]] virtual kind classify(const void* pointer) const = 0;
  // If a pointer is in the memory of a card that this device must not touch: that card's context.
  virtual std::shared_ptr<context_api> untrusted_peer_at(const void* /*pointer*/) { return {}; }

  // An in-order stream. Its errors go to `errors`, and not to options.on_error.
  virtual std::shared_ptr<stream> make_stream(const queue_options& options,
                                              std::shared_ptr<error_log> errors) = 0;
  // A stream over the driver's own. `on_release`, if given, is called when that is not needed.
  virtual std::shared_ptr<stream> wrap(void* native, std::function<void()> on_release) = 0;

  // Lets the device copy to and from a pageable range directly. False if that did nothing.
  virtual bool pin(range memory) = 0;
  virtual void unpin(address start) = 0;

  // Sharing between processes; these throw unsupported where there is none. The first names the
  // driver's allocation around an address, and returns that address's offset in it.
  virtual std::size_t export_allocation(address inside, driver_handle& name) = 0;
  virtual address import_allocation(const driver_handle& name, int exporting_process) = 0;
  virtual void close_import(address allocation) = 0;
};

// It outlives everything that is made from it.
class device_api {
public:
  virtual ~device_api() = default;

  [[nodiscard]] virtual const device_facts& facts() const = 0;
  // What the driver has left for all processes, where it says.
  [[nodiscard]] virtual std::optional<std::size_t> free_bytes() const = 0;
  // Without kernels there are only copies, and fills with one byte.
  [[nodiscard]] virtual bool has_kernels() const = 0;
  [[nodiscard]] std::size_t widest_fill() const {
    return has_kernels() ? detail::widest_fill_value : 1;
  }

  // Lets this device's commands touch a kind of memory that `other` has allocated, in whichever
  // context. False if there is no path that can be trusted, and only CUDA's are: Level Zero offers
  // some that corrupt data (compute-runtime issue 942).
  virtual bool gain_access(const device_api& /*other*/, kind /*memory*/) { return false; }

  // The context that the rest of the program uses, or one that spans no other device.
  virtual std::shared_ptr<context_api> open(bool own_context) = 0;
};

// A runtime's devices, and the way from its own objects to Cistern's. A `const void*` points to a
// sycl::device, a sycl::context or a sycl::queue. Equal objects give the same result.
class platform {
public:
  [[nodiscard]] virtual std::string description() const = 0;
  // In the runtime's order. Listing them opens none.
  virtual const std::vector<device_api*>& devices() = 0;

  virtual device_api& device_of(const void* device) = 0;
  virtual std::shared_ptr<context_api> context_of(const void* context, device_api& on) = 0;
  // The address spaces in which the context's pointers are valid.
  virtual std::vector<std::size_t> address_spaces_of(const void* context) = 0;

  // A number that no other queue has while this one lives.
  [[nodiscard]] virtual std::size_t name_of(const void* queue) const = 0;
  struct adopted_queue {
    std::shared_ptr<context_api> context;
    std::shared_ptr<stream> commands;
  };
  virtual adopted_queue adopt(const void* queue) = 0;
  // A queue on the heap, for a library that wants to own one, and its end.
  virtual void* copy_queue(const void* queue) = 0;
  virtual void delete_queue(void* copy) = 0;

  // Call as the process exits: sees that no work is left running while the runtime is torn down.
  virtual void finish_work_at_exit() = 0;

protected:
  ~platform() = default;
};

}  // namespace cistern::core
