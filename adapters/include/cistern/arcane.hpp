/// @file
/// Arcane's three accelerator allocators, on Cistern.
#pragma once

#include <arccore/base/MemoryView.h>
#include <arccore/base/String.h>
#include <arccore/common/AlignedMemoryAllocator.h>
#include <arccore/common/AllocatedMemoryInfo.h>
#include <arccore/common/accelerator/DeviceMemoryInfo.h>
#include <arccore/common/accelerator/Memory.h>
#include <cistern/cistern.hpp>

#include <source_location>
#include <span>
#include <utility>

namespace cistern {

/// One kind of memory, whose blocks any queue of a group may use. A block is labelled with its
/// array's name, and is put down to the line that made the allocator.
class arcane_allocator final : public Arcane::AlignedMemoryAllocator {
  using arguments = Arcane::MemoryAllocationArgs;
  using block = Arcane::AllocatedMemoryInfo;

public:
  arcane_allocator(queue_group queues, kind memory, Arcane::eMemoryResource resource,
                   source_line place = std::source_location::current())
      : AlignedMemoryAllocator{128},
        queues_{std::move(queues)},
        memory_{memory},
        resource_{resource},
        place_{place} {}

  /// True: reallocate() keeps the contents.
  [[nodiscard]] bool hasRealloc(arguments /*args*/) const override { return true; }
  /// Arcane's name for this kind of memory.
  [[nodiscard]] Arcane::eMemoryResource memoryResource() const override { return resource_; }

  /// Allocates a block that any queue of the group may use at once.
  block allocate(arguments args, Arcane::Int64 bytes) override {
    return {cistern::allocate<std::byte>(queues_, static_cast<std::size_t>(bytes), memory_,
                                         options_for(args.arrayName())),
            bytes};
  }

  /// Resizes a block, in place where it can.
  block reallocate(arguments args, block old, Arcane::Int64 bytes) override {
    auto* const start = static_cast<std::byte*>(old.baseAddress());
    if (start == nullptr) return allocate(args, bytes);
    return {cistern::reallocate(queues_, start, static_cast<std::size_t>(bytes),
                                options_for(args.arrayName())),
            bytes};
  }

  /// Frees a block after the work so far on every queue of the group.
  void deallocate(arguments /*args*/, block old) override {
    cistern::deallocate(queues_, old.baseAddress());
  }

private:
  // The result borrows from `name`.
  [[nodiscard]] allocation_options options_for(const Arcane::String& name) const {
    return {.label = name.toStdStringView(), .place = place_};
  }

  queue_group queues_;
  kind memory_;
  Arcane::eMemoryResource resource_;
  source_line place_;
};

/// All that Arcane's SYCL runtime needs. Arrays may be freed at any point of exit, so never destroy
/// it.
struct arcane_memory {
  explicit arcane_memory(queue_ref default_queue,
                         source_line place = std::source_location::current())
      : queues{default_queue},
        unified{queues, kind::shared, Arcane::eMemoryResource::UnifiedMemory, place},
        pinned{queues, kind::pinned, Arcane::eMemoryResource::HostPinned, place},
        device{queues, kind::device, Arcane::eMemoryResource::Device, place} {}

  /// Free is 0 where the runtime does not say.
  [[nodiscard]] Arcane::Accelerator::DeviceMemoryInfo device_memory() const {
    const cistern::device on = queues.as_queue().get_device();
    Arcane::Accelerator::DeviceMemoryInfo result;
    result.setFreeMemory(static_cast<Arcane::Int64>(on.free_bytes().value_or(0)));
    result.setTotalMemory(static_cast<Arcane::Int64>(on.info().memory_bytes));
    return result;
  }

  /// For `setMemoryAdvice`, and with `holds` false for `unsetMemoryAdvice`.
  void advise(Arcane::ConstMemoryView memory, Arcane::Accelerator::eMemoryAdvice hint,
              bool holds = true) const {
    const auto give = [&](advice same) {
      const std::span range{memory.bytes().data(), static_cast<std::size_t>(memory.bytes().size())};
      holds ? cistern::advise(queues, range, same) : cistern::unadvise(queues, range, same);
    };
    switch (hint) {
      using enum Arcane::Accelerator::eMemoryAdvice;
      case None: return;
      case MostlyRead: return give(advice::read_mostly);
      case PreferredLocationDevice: return give(advice::prefer_device);
      case PreferredLocationHost: return give(advice::prefer_host);
      case AccessedByDevice: return give(advice::accessed_by_device);
      case AccessedByHost: return give(advice::accessed_by_host);
    }
  }

  /// For `getPointerAttribute`.
  [[nodiscard]] Arcane::Accelerator::ePointerMemoryType memory_type(const void* pointer) const {
    using enum Arcane::Accelerator::ePointerMemoryType;
    switch (locate(queues, pointer).memory) {
      case kind::device: return Device;
      case kind::pinned: return Host;
      case kind::shared: return Managed;
      default: return Unregistered;
    }
  }

  queue_group queues;        ///< Add each `RunQueue`'s SYCL queue, and remove it at its end.
  arcane_allocator unified;  ///< For shared memory.
  arcane_allocator pinned;   ///< For pinned host memory.
  arcane_allocator device;   ///< For device memory.
};

}  // namespace cistern
