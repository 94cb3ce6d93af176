/// @file
/// A Kokkos memory space on Cistern, for Kokkos's SYCL backend. C++17; every failure is a
/// `sycl::exception`.
#pragma once

#include <cistern/usm.hpp>

#include <Kokkos_Core.hpp>

// Kokkos has no public way to add a space.
/// @cond
#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <impl/Kokkos_SharedAlloc_timpl.hpp>
#undef KOKKOS_IMPL_PUBLIC_INCLUDE
/// @endcond

#include <cstdio>
#include <optional>
#include <string>
#include <type_traits>

namespace cistern {

/// Device memory from Cistern's pool. Its views can be assigned to those of Kokkos's own.
class kokkos_space {
public:
  /// Where the kernels on its views run.
  using execution_space = Kokkos::SYCL;
  /// This class, as Kokkos requires of a space.
  using memory_space = kokkos_space;
  /// Those two together.
  using device_type = Kokkos::Device<execution_space, memory_space>;
  /// As in Kokkos's own device space.
  using size_type = Kokkos::SYCLDeviceUSMSpace::size_type;
  /// The signed form of that.
  using index_type = std::make_signed_t<size_type>;

  /// Any instance may use its blocks. Each is on the device of the instance that allocates it,
  /// which is the default one unless another is given. Like Kokkos's own spaces, it fences before
  /// each free.
  kokkos_space() = default;

  /// Only `instance` may allocate and use its blocks. They are freed in its order, with no fence,
  /// and are put down to `place`.
  explicit kokkos_space(const Kokkos::SYCL& instance,
                        usm::call_site place = usm::call_site::current())
      : home_{instance.sycl_queue()}, is_exclusive_{true}, place_{place} {}

  /// What Kokkos's tools call this space.
  static constexpr const char* name() { return "Cistern"; }

  /// @cond
  [[nodiscard]] void* allocate(const char* label, std::size_t bytes,
                               std::size_t logical_bytes = 0) const {
    return allocate_block(label, bytes, logical_bytes, place_);
  }
  [[nodiscard]] void* allocate(std::size_t bytes,
                               usm::call_site place = usm::call_site::current()) const {
    return allocate_block("", bytes, 0, place);
  }

  [[nodiscard]] void* allocate(const Kokkos::SYCL& instance, const char* label, std::size_t bytes,
                               std::size_t logical_bytes = 0) const {
    return on(instance).allocate_block(label, bytes, logical_bytes, place_);
  }
  [[nodiscard]] void* allocate(const Kokkos::SYCL& instance, std::size_t bytes,
                               usm::call_site place = usm::call_site::current()) const {
    return on(instance).allocate_block("", bytes, 0, place);
  }

  // An execution space on the host names no device.
  template <class Execution, class... Arguments,
            class = std::enable_if_t<Kokkos::is_execution_space_v<Execution> &&
                                     !std::is_same_v<Execution, Kokkos::SYCL>>>
  [[nodiscard]] void* allocate(const Execution& /*instance*/, Arguments... arguments) const {
    return allocate(arguments...);
  }

  // Destructors call it, so a failure can only be printed.
  void deallocate(const char* label, void* block, std::size_t bytes,
                  std::size_t logical_bytes = 0) const {
    if (Kokkos::Tools::profileLibraryLoaded())
      Kokkos::Tools::deallocateData(for_tools(), label, block,
                                    logical_bytes != 0 ? logical_bytes : bytes);
    if (!is_exclusive_) Kokkos::fence("cistern::kokkos_space: before a free");
    if (cistern_deallocate(queue(), block) != CISTERN_SUCCESS)
      std::fprintf(stderr, "cistern: %s\n", cistern_last_error());
  }
  void deallocate(void* block, std::size_t bytes) const { deallocate("", block, bytes); }
  /// @endcond

private:
  friend class Kokkos::Impl::SharedAllocationRecord<kokkos_space, void>;

  // The handle is kept because adopting the queue anew would slow every temporary.
  struct home {
    explicit home(const sycl::queue& q) : queue{q}, adopted{q} {}
    sycl::queue queue;
    usm::handle adopted;
  };

  static Kokkos::Tools::SpaceHandle for_tools() { return Kokkos::Tools::make_space_handle(name()); }

  // This space, allocating and freeing on `instance`.
  [[nodiscard]] kokkos_space on(const Kokkos::SYCL& instance) const {
    if (home_ && home_->queue == instance.sycl_queue()) return *this;
    if (is_exclusive_) {
      throw sycl::exception{sycl::errc::invalid,
                            "this kokkos_space was made for another instance; give both the same "
                            "one, or use kokkos_space{}, which serves any"};
    }
    kokkos_space moved;
    moved.home_.emplace(instance.sycl_queue());
    return moved;
  }

  [[nodiscard]] usm::handle queue() const {
    return home_ ? home_->adopted : usm::handle{Kokkos::SYCL{}.sycl_queue()};
  }

  [[nodiscard]] void* allocate_block(const char* label, std::size_t bytes,
                                     std::size_t logical_bytes, usm::call_site place) const {
    const cistern_allocation_options options{
        0, is_exclusive_ ? CISTERN_READY_QUEUE_ORDER : CISTERN_READY_IDLE, label};
    void* block = nullptr;
    usm::check(cistern_allocate_at(queue(), CISTERN_KIND_DEVICE, bytes, &options, place.file,
                                   place.line, &block));
    if (Kokkos::Tools::profileLibraryLoaded())
      Kokkos::Tools::allocateData(for_tools(), label, block,
                                  logical_bytes != 0 ? logical_bytes : bytes);
    return block;
  }

  std::optional<home> home_;  // empty for the default instance
  bool is_exclusive_ = false;
  usm::call_site place_;
};

/// The first argument of an uninitialised `View` in a kokkos_space that only `instance` uses.
/// Neither making that view nor dropping it fences or submits anything.
inline auto kokkos_temporary(const Kokkos::SYCL& instance, const std::string& label = {},
                             usm::call_site place = usm::call_site::current()) {
  return Kokkos::view_alloc(instance, kokkos_space{instance, place}, Kokkos::WithoutInitializing,
                            label);
}

}  // namespace cistern

/// @cond
namespace Kokkos::Impl {

template <>
struct is_sycl_type_space<cistern::kokkos_space> : std::true_type {};

// It reaches, and is reached by, whatever Kokkos's own device memory is.
template <class Other>
struct MemorySpaceAccess<cistern::kokkos_space, Other>
    : MemorySpaceAccess<SYCLDeviceUSMSpace, Other> {};
template <class Other>
struct MemorySpaceAccess<Other, cistern::kokkos_space>
    : MemorySpaceAccess<Other, SYCLDeviceUSMSpace> {};
template <>
struct MemorySpaceAccess<cistern::kokkos_space, cistern::kokkos_space>
    : MemorySpaceAccess<SYCLDeviceUSMSpace, SYCLDeviceUSMSpace> {};

// Kokkos has partial specialisations for this one, which would be as good a match.
template <>
struct MemorySpaceAccess<AnonymousSpace, cistern::kokkos_space>
    : MemorySpaceAccess<AnonymousSpace, SYCLDeviceUSMSpace> {};
template <>
struct MemorySpaceAccess<cistern::kokkos_space, AnonymousSpace>
    : MemorySpaceAccess<SYCLDeviceUSMSpace, AnonymousSpace> {};

// Pageable memory goes through the transfer engine.
struct CisternHostCopy {
  CisternHostCopy(void* to, const void* from, std::size_t bytes)
      : CisternHostCopy{SYCL{}, to, from, bytes} {}
  CisternHostCopy(const SYCL& instance, void* to, const void* from, std::size_t bytes) {
    cistern::usm::check(cistern_copy(cistern::usm::handle{instance.sycl_queue()}, from, to, bytes));
  }
};
template <>
struct DeepCopy<cistern::kokkos_space, HostSpace, SYCL> : CisternHostCopy {
  using CisternHostCopy::CisternHostCopy;
};
template <>
struct DeepCopy<HostSpace, cistern::kokkos_space, SYCL> : CisternHostCopy {
  using CisternHostCopy::CisternHostCopy;
};

template <>
class SharedAllocationRecord<cistern::kokkos_space, void>
    : public HostInaccessibleSharedAllocationRecordCommon<cistern::kokkos_space> {
  using common = HostInaccessibleSharedAllocationRecordCommon<cistern::kokkos_space>;

public:
  using common::common;

  // The record keeps the space that it will free through, so that space must know the instance.
#if defined(KOKKOS_ENABLE_DEBUG) || defined(KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK)
  SharedAllocationRecord(const SYCL& instance, const cistern::kokkos_space& space,
                         const std::string& label, std::size_t bytes, function_type on_last_use)
      : common{instance, space.on(instance), label, bytes, on_last_use} {}
#else
  // Kokkos would upload a header before a view's data, which costs as much as a launch. Only its
  // debugging builds read it.
  SharedAllocationRecord(const SYCL& instance, const cistern::kokkos_space& space,
                         const std::string& label, std::size_t bytes, function_type on_last_use)
      : common{checked_allocation_with_header(instance, space, label, bytes),
               sizeof(SharedAllocationHeader) + bytes, on_last_use, label} {
    m_space = space.on(instance);
  }
#endif
};

}  // namespace Kokkos::Impl
/// @endcond
