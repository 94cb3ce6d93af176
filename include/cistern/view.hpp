/// @file
/// A span that knows its kind of memory, for kernels to capture.
#pragma once

#include <cistern/export.h>
#include <cistern/kind.hpp>
#include <cistern/memory.hpp>
#include <cistern/portability.hpp>

#include <cstddef>
#include <ranges>
#include <type_traits>

namespace cistern {

/// A pointer and a length. Trivially copyable, and owns nothing.
template <class T, kind Kind = kind::device>
class view {
public:
  /// Const for a read-only view.
  using element_type = T;
  /// The same without const.
  using value_type = std::remove_cv_t<T>;
  /// Where the elements live.
  static constexpr kind memory_kind = Kind;

  view() = default;

  /// Views any memory of this kind, pooled or not.
  view(T* data, std::size_t size) noexcept : data_{data}, size_{size} {}

  /// A view of T converts to a view of const T.
  template <class U>
    requires std::is_same_v<const U, T> && (!std::is_same_v<U, T>)
  view(const view<U, Kind>& other) noexcept : view{other.data(), other.size()} {}

  /// The first element.
  [[nodiscard]] T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// Whether the size is 0.
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Unchecked. On the host, indexing device memory throws `unsupported`.
  T& operator[](std::size_t index) const {
    if constexpr (Kind == kind::device) detail::catch_host_access(data_);
    return data_[index];
  }

  /// On the host, iterating over device memory throws `unsupported`.
  [[nodiscard]] T* begin() const noexcept(host_accessible(Kind)) {
    if constexpr (Kind == kind::device) detail::catch_host_access(data_);
    return data_;
  }
  /// One past the last element.
  [[nodiscard]] T* end() const noexcept { return data_ + size_; }

  /// For the host to call, before the kernel.
  /// @throws out_of_range if the range runs past the end.
  [[nodiscard]] view subview(std::size_t offset, std::size_t count) const {
    if (offset > size_ || count > size_ - offset) detail::throw_outside(offset, count, size_);
    return {data_ + offset, count};
  }

  /// From `offset` to the end.
  [[nodiscard]] view subview(std::size_t offset) const {
    return subview(offset, offset < size_ ? size_ - offset : 0);
  }

  /// As cistern::used_on().
  void used_on(queue_ref q) const {
    if (!empty()) cistern::used_on(q, data_);
  }

private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

namespace detail {

template <class T>
inline constexpr bool is_view = false;
template <class T, kind Kind>
inline constexpr bool is_view<view<T, Kind>> = true;

template <class R>
concept has_view = requires(R& r) { requires is_view<decltype(r.view())>; };

}  // namespace detail

/// One end of a transfer: a buffer, a view, or a contiguous range in host memory.
template <class R>
concept memory_range = detail::is_view<std::remove_cvref_t<R>> || detail::has_view<R> ||
                       (std::ranges::contiguous_range<R> && std::ranges::sized_range<R>);

/// A memory_range whose elements outlive the expression: anything but an owning temporary.
template <class R>
concept lasting_range =
    memory_range<R> && (detail::is_view<std::remove_cvref_t<R>> || std::is_lvalue_reference_v<R> ||
                        std::ranges::borrowed_range<R>);

/// The view of any memory_range.
template <memory_range R>
auto view_of(R&& range) {
  if constexpr (detail::is_view<std::remove_cvref_t<R>>) {
    return range;
  } else if constexpr (detail::has_view<R>) {
    return range.view();
  } else {
    using element = std::remove_reference_t<std::ranges::range_reference_t<R>>;
    return view<element, kind::host>{std::ranges::data(range), std::ranges::size(range)};
  }
}

/// The element type of a memory_range, const if it is read-only.
template <memory_range R>
using element_of = typename decltype(cistern::view_of(std::declval<R&>()))::element_type;

}  // namespace cistern

/// @cond
// A view's elements do not die with it.
template <class T, cistern::kind Kind>
inline constexpr bool std::ranges::enable_borrowed_range<cistern::view<T, Kind>> = true;
/// @endcond
