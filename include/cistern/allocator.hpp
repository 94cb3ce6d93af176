/// @file
/// Standard allocators over pinned and shared pools.
///
/// A block is freed in the order of the allocator's queue, and of the queues that Cistern's copies
/// or used_on() declared. Before a container dies or grows, wait for any other queue that uses it.
/// If it grows, or its elements have destructors, the host touches them: wait for every queue.
#pragma once

#include <cistern/placement.hpp>

#include <algorithm>
#include <bit>
#include <memory_resource>
#include <type_traits>

namespace cistern {

/// For standard containers: `std::vector<float, allocator<float>> values(n, allocator<float>{q})`.
template <class T, kind Kind = kind::pinned>
class allocator {
  static_assert(host_accessible(Kind), "a standard container touches its elements on the host");

public:
  /// The type of the elements.
  using value_type = T;
  /// A container takes the allocator along when it is moved.
  using propagate_on_container_move_assignment = std::true_type;
  /// A container takes the allocator along when it is swapped.
  using propagate_on_container_swap = std::true_type;

  /// The same allocator for another type.
  template <class U>
  struct rebind {
    /// That allocator.
    using other = allocator<U, Kind>;
  };

  /// On `device{}`.
  allocator() : where_{device{}} {}
  /// Findings and traces name the line that made the allocator.
  explicit allocator(const placement& where,
                     source_line place = std::source_location::current()) noexcept
      : where_{where}, place_{place} {}
  template <class U>
  allocator(const allocator<U, Kind>& other) noexcept
      : where_{other.where_}, place_{other.place_} {}

  /// Allocates `count` elements, which the host may touch at once.
  /// @throws out_of_memory if the budget or the device has no room.
  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(where_.allocate(
        detail::bytes_in<T>(count), Kind,
        {.alignment = std::max<std::size_t>(alignof(T), 256), .place = place_}, &place_));
  }

  /// Frees a block in the order of the allocator's queue.
  void deallocate(T* pointer, std::size_t /*count*/) noexcept { where_.release(pointer, Kind); }

  /// The queue or device, and the pool, that it allocates on.
  [[nodiscard]] const placement& where() const noexcept { return where_; }

  template <class U>
  bool operator==(const allocator<U, Kind>& other) const noexcept {
    return where_ == other.where();
  }

private:
  template <class U, kind>
  friend class allocator;

  placement where_;
  source_line place_;
};

/// For `std::pmr` containers.
class memory_resource final : public std::pmr::memory_resource {
public:
  /// @throws invalid_argument for device memory, which a container could not touch.
  explicit memory_resource(const placement& where, kind memory = kind::pinned,
                           source_line place = std::source_location::current())
      : where_{where}, kind_{memory}, place_{place} {
    if (!host_accessible(memory))
      throw invalid_argument{"a memory_resource cannot use device memory"};
  }

private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    // Every block has this much, and only that request takes the pool's fast path.
    if (alignment < 256 && std::has_single_bit(alignment)) alignment = 256;
    return where_.allocate(std::max<std::size_t>(bytes, 1), kind_,
                           {.alignment = alignment, .place = place_});
  }

  void do_deallocate(void* pointer, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    where_.release(pointer, kind_);
  }

  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    const auto* same = dynamic_cast<const memory_resource*>(&other);
    return same != nullptr && same->where_ == where_ && same->kind_ == kind_;
  }

  placement where_;
  kind kind_;
  source_line place_;
};

}  // namespace cistern
