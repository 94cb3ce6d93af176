/// @file
/// Views of shaped arrays, and the copies and fills that take them.
///
/// It needs an `mdspan`: that of the standard library, or else the reference implementation.
#pragma once

#include <cistern/transfer.hpp>

#include <array>
#include <concepts>
#include <utility>
#include <version>

#ifdef __cpp_lib_mdspan
#include <mdspan>
#elif __has_include(<experimental/mdspan>)
#include <experimental/mdspan>
#else
#error "This header needs C++23's <mdspan>, or <experimental/mdspan> from github.com/kokkos/mdspan."
#endif

namespace cistern {

/// The namespace that has `mdspan`.
#ifdef __cpp_lib_mdspan
namespace md = std;
#else
namespace md = std::experimental;
#endif

/// The `mdspan` that an ndview is.
template <class T, std::size_t Rank>
using strided_mdspan = md::mdspan<T, md::dextents<std::size_t, Rank>, md::layout_stride>;

/// An `mdspan` that knows its kind of memory, for kernels to capture.
template <class T, std::size_t Rank, kind Kind = kind::device>
class ndview : public strided_mdspan<T, Rank> {
public:
  /// Where the elements live.
  static constexpr kind memory_kind = Kind;

  ndview() = default;

  /// Views any memory of this kind, pooled or not.
  explicit ndview(const strided_mdspan<T, Rank>& elements) noexcept
      : strided_mdspan<T, Rank>{elements} {}

  /// A view of T converts to a view of const T.
  template <class U>
    requires std::is_same_v<const U, T> && (!std::is_same_v<U, T>)
  ndview(const ndview<U, Rank, Kind>& other) noexcept
      : strided_mdspan<T, Rank>{other.data_handle(), other.mapping()} {}

  /// Unchecked. An index may reach into an ndbuffer's ghost cells, below 0 too. On the host,
  /// indexing device memory throws `unsupported`.
  template <std::convertible_to<std::size_t>... Indices>
    requires(sizeof...(Indices) == Rank)
  T& operator()(Indices... index) const {
    if constexpr (Kind == kind::device) detail::catch_host_access(this->data_handle());
    std::size_t offset = 0;  // wraps around for a negative one
    std::size_t r = 0;
    ((offset += static_cast<std::size_t>(index) * this->stride(r++)), ...);
    return this->data_handle()[static_cast<std::ptrdiff_t>(offset)];
  }
};

/// Two boxes of one shape, at the two ends of a dimension: see ndbuffer::faces().
template <class View>
struct both_sides {
  View lower;  ///< At the low indices.
  View upper;  ///< At the high indices.
};

/// Any `mdspan` over plain elements whose layout has strides.
template <class V>
concept strided_view = requires(const V& v) {
  requires V::is_always_strided() && V::rank() > 0;
  requires std::same_as<typename V::data_handle_type, typename V::element_type*>;
  requires std::same_as<typename V::reference, typename V::element_type&>;
  v.stride(0);
};

/// One end of a strided transfer: an ndbuffer, or a strided_view.
template <class A>
concept shaped_array = strided_view<std::remove_cvref_t<A>> || requires(A& a) {
  { a.view() } -> strided_view;
};

namespace detail {

template <class A>
auto any_view_of(A& array) {
  if constexpr (strided_view<std::remove_cv_t<A>>) {
    return array;
  } else if constexpr (shaped_array<A&>) {
    return array.view();
  } else {
    return cistern::view_of(array);
  }
}

template <class A>
using cell_of = typename decltype(detail::any_view_of(std::declval<A&>()))::element_type;

template <class A>
concept lasting_array = lasting_range<A> || strided_view<std::remove_cvref_t<A>> ||
                        (shaped_array<A> && std::is_lvalue_reference_v<A>);

template <class A>
concept writable_array =
    lasting_array<A> && !std::is_const_v<cell_of<A>> && std::is_trivially_copyable_v<cell_of<A>>;

template <class From, class To>
concept strided_ends =
    ((shaped_array<From> && (shaped_array<To> || memory_range<To>)) ||
     (memory_range<From> && shaped_array<To>)) &&
    writable_array<To> && std::is_same_v<std::remove_const_t<cell_of<From>>, cell_of<To>>;

// Keeps the axes that a strided_region refers to.
template <std::size_t Rank>
struct strided_end {
  untyped::region first;
  std::array<untyped::axis, Rank> axes{};

  operator untyped::strided_region() const { return {first, axes}; }
};

template <class A>
auto strided_end_of(A& array) {
  const auto v = detail::any_view_of(array);
  using viewed = decltype(v);
  if constexpr (memory_range<viewed>) {
    return strided_end<0>{detail::region_of(v)};
  } else {
    using element = typename viewed::value_type;
    strided_end<viewed::rank()> end{{const_cast<element*>(v.data_handle()), sizeof(element)}};
    if constexpr (requires { requires viewed::memory_kind != kind::host; })
      end.first.memory = viewed::memory_kind;
    for (std::size_t r = 0; r < viewed::rank(); ++r)
      end.axes[r] = {static_cast<std::size_t>(v.extent(r)), static_cast<std::size_t>(v.stride(r))};
    return end;
  }
}

template <class From, class To>
event copy_strided(queue_ref q, From& from, To& to, const after_events& after,
                   untyped::completion done) {
  return untyped::copy(q, detail::strided_end_of(from), detail::strided_end_of(to),
                       sizeof(cell_of<To>), after, done);
}

template <class From, class To>
event copy_sides(queue_ref q, const both_sides<From>& from, const both_sides<To>& to,
                 const after_events& after, untyped::completion done) {
  event first = copy_strided(q, from.lower, to.lower, after, untyped::completion::later);
  const event last = copy_strided(q, from.upper, to.upper, first, done);
  constexpr bool borrows = host_accessible(From::memory_kind) || host_accessible(To::memory_kind);
  if (borrows && done != untyped::completion::later) first.wait();
  return event{last, first};
}

// A flat range as the two halves that hold `sides`.
template <class R, class View>
auto halves_of(R& range, const both_sides<View>& sides) {
  const auto whole = cistern::view_of(range);
  const std::size_t half = sides.lower.size();
  if (whole.size() != 2 * half) throw_unequal(whole.size(), 2 * half);
  return both_sides<decltype(whole.subview(0))>{whole.subview(0, half), whole.subview(half)};
}

}  // namespace detail

/// Copies between shaped arrays, index by index, and returns as copy() does. One end may be a flat
/// range instead, which holds the elements without gaps, in the other end's order in memory.
/// @throws out_of_range for unequal shapes or lengths.
template <class From, class To>
  requires detail::strided_ends<From, To>
event copy(queue_ref q, From&& from, To&& to, const after_events& after = {}) {
  return detail::copy_strided(q, from, to, after, untyped::completion::host_ends);
}

/// Copies between shaped arrays, and returns as copy_async() does.
template <class From, class To>
  requires detail::strided_ends<From, To> && detail::lasting_array<From>
event copy_async(queue_ref q, From&& from, To&& to, const after_events& after = {}) {
  return detail::copy_strided(q, from, to, after, untyped::completion::later);
}

/// @name Both sides at once
/// The flat range holds the lower box, and then the upper. Each returns as its namesake does.
/// @{
template <class View, memory_range To>
  requires detail::strided_ends<View, To>
event copy(queue_ref q, const both_sides<View>& from, To&& to, const after_events& after = {}) {
  return detail::copy_sides(q, from, detail::halves_of(to, from), after,
                            untyped::completion::host_ends);
}
template <memory_range From, class View>
  requires detail::strided_ends<From, View>
event copy(queue_ref q, From&& from, const both_sides<View>& to, const after_events& after = {}) {
  return detail::copy_sides(q, detail::halves_of(from, to), to, after,
                            untyped::completion::host_ends);
}
template <class View, memory_range To>
  requires detail::strided_ends<View, To>
event copy_async(queue_ref q, const both_sides<View>& from, To&& to,
                 const after_events& after = {}) {
  return detail::copy_sides(q, from, detail::halves_of(to, from), after,
                            untyped::completion::later);
}
template <lasting_range From, class View>
  requires detail::strided_ends<From, View>
event copy_async(queue_ref q, From&& from, const both_sides<View>& to,
                 const after_events& after = {}) {
  return detail::copy_sides(q, detail::halves_of(from, to), to, after, untyped::completion::later);
}
/// @}

/// Sets every element of a shaped array, and nothing between them.
template <shaped_array To>
  requires detail::writable_array<To>
event fill(queue_ref q, To&& to, const detail::cell_of<To>& value, const after_events& after = {}) {
  return untyped::fill_strided(q, detail::strided_end_of(to), std::as_bytes(std::span{&value, 1}),
                               after);
}

}  // namespace cistern
