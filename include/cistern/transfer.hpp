/// @file
/// Copies and fills.
///
/// Each is ordered in its queue, after `after` as well. On an out-of-order queue it follows `after`
/// if that is given, and all earlier work if not. Each declares its queue on every pooled block
/// that it touches, and checks its ranges before it writes anything.
#pragma once

#include <cistern/export.h>
#include <cistern/event.hpp>
#include <cistern/queue.hpp>
#include <cistern/view.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace cistern {

/// A range that can be written, element by element, with bytes.
template <class To>
concept writable_range = lasting_range<To> && !std::is_const_v<element_of<To>> &&
                         std::is_trivially_copyable_v<element_of<To>>;

/// Two ranges with the same element type, the second writable.
template <class From, class To>
concept copyable_to = memory_range<From> && writable_range<To> &&
                      std::is_same_v<std::remove_const_t<element_of<From>>, element_of<To>>;

namespace detail {

template <class R>
untyped::region region_of(R& range) {
  const auto v = cistern::view_of(range);
  using element = typename decltype(v)::value_type;
  untyped::region r{const_cast<element*>(v.data()), bytes_in<element>(v.size())};
  // Any contiguous range is viewed as host memory, although it may lie over somebody else's USM.
  if (v.memory_kind != kind::host) r.memory = v.memory_kind;
  return r;
}

template <class T, class Count>
view<T, kind::host> range_at(T* start, Count count) {
  return {start, static_cast<std::size_t>(count)};
}

template <class From, class To>
untyped::piece piece_of(From& from, To& to) {
  const untyped::piece p{region_of(from), region_of(to)};
  constexpr std::size_t element = sizeof(element_of<To&>);
  if (p.from.bytes != p.to.bytes) throw_unequal(p.from.bytes / element, p.to.bytes / element);
  return p;
}

template <class From, class To>
untyped::box_piece box_of(From& from, const layout& from_layout, To& to, const layout& to_layout,
                          const extent& box) {
  return {region_of(from), from_layout, region_of(to), to_layout, box, sizeof(element_of<To&>)};
}

}  // namespace detail

/// Copies between ranges of equal length. Returns when any end that the host can touch is reusable
/// or filled, so a temporary is a safe source. Between device blocks of one device it does not
/// wait.
/// @throws out_of_range for unequal lengths, invalid_argument if the ranges overlap.
template <class From, class To>
  requires copyable_to<From, To>
event copy(queue_ref q, From&& from, To&& to, const after_events& after = {}) {
  return untyped::copy(q, detail::piece_of(from, to), after, untyped::completion::host_ends);
}

/// As copy(), but borrows host memory until the event has finished. It blocks only if an end is
/// pageable; for that, see copy_in_background(). Between devices, too, another queue must wait for
/// `q` before it touches either end.
template <lasting_range From, class To>
  requires copyable_to<From, To>
event copy_async(queue_ref q, From&& from, To&& to, const after_events& after = {}) {
  return untyped::copy(q, detail::piece_of(from, to), after, untyped::completion::later);
}

/// Copies `count` elements between pointers to any kind of memory, and returns as copy() does.
template <class T, std::integral Count>
event copy(queue_ref q, const T* from, T* to, Count count, const after_events& after = {}) {
  return cistern::copy(q, detail::range_at(from, count), detail::range_at(to, count), after);
}

/// Copies `count` elements between pointers, and returns as copy_async() does.
template <class T, std::integral Count>
event copy_async(queue_ref q, const T* from, T* to, Count count, const after_events& after = {}) {
  return cistern::copy_async(q, detail::range_at(from, count), detail::range_at(to, count), after);
}

/// Copies a 2-D or 3-D box, and returns as copy() does.
template <class From, class To>
  requires copyable_to<From, To>
event copy(queue_ref q, From&& from, const layout& from_layout, To&& to, const layout& to_layout,
           const extent& box, const after_events& after = {}) {
  return untyped::copy(q, detail::box_of(from, from_layout, to, to_layout, box), after,
                       untyped::completion::host_ends);
}

/// Copies a 2-D or 3-D box, and returns as copy_async() does.
template <lasting_range From, class To>
  requires copyable_to<From, To>
event copy_async(queue_ref q, From&& from, const layout& from_layout, To&& to,
                 const layout& to_layout, const extent& box, const after_events& after = {}) {
  return untyped::copy(q, detail::box_of(from, from_layout, to, to_layout, box), after,
                       untyped::completion::later);
}

/// Sets every element to `value`, which may be of any size. It blocks only for pageable memory.
template <writable_range To>
event fill(queue_ref q, To&& to, const element_of<To>& value, const after_events& after = {}) {
  return untyped::fill(q, detail::region_of(to), std::as_bytes(std::span{&value, 1}), after);
}

/// Starts moving shared memory to the queue's device.
template <lasting_range R>
event prefetch(queue_ref q, R&& range, const after_events& after = {}) {
  return untyped::prefetch(q, detail::region_of(range), after);
}

/// Tells the driver how shared memory will be used, where "the device" is the queue's. It is only a
/// hint, and leaves other kinds of memory alone. The free of a pooled block withdraws it.
template <lasting_range R>
void advise(queue_ref q, R&& range, advice hint) {
  untyped::advise(q, detail::region_of(range), hint, true);
}

/// Withdraws what advise() has said.
template <lasting_range R>
void unadvise(queue_ref q, R&& range, advice hint) {
  untyped::advise(q, detail::region_of(range), hint, false);
}

/// Many small copies, in any direction, to be made as one. It borrows their ranges, and can be used
/// again for as long as none of them moves, as a buffer may when it grows.
class batch {
public:
  /// No destination may overlap another piece's source or destination.
  template <lasting_range From, class To>
    requires copyable_to<From, To>
  void add(From&& from, To&& to) {
    pieces_.push_back(detail::piece_of(from, to));
  }

  /// The number of copies that have been added.
  [[nodiscard]] std::size_t size() const noexcept { return pieces_.size(); }
  /// Forgets them all.
  void clear() noexcept { pieces_.clear(); }

  /// The copies, in the order in which they were added.
  [[nodiscard]] const std::vector<untyped::piece>& pieces() const noexcept { return pieces_; }

private:
  std::vector<untyped::piece> pieces_;
};

/// Waits for the queue's earlier work, makes every copy of a batch, and returns as copy() does.
inline event copy(queue_ref q, const batch& pieces, const after_events& after = {}) {
  return untyped::copy(q, pieces.pieces(), after);
}

/// Whether fills, boxes and batches run at full speed on this device: see <cistern/kernels.hpp>.
[[nodiscard]] CISTERN_API bool has_kernels(const device& on);

/// The limits in force. They start from `CISTERN_COPY_THREADS` and `CISTERN_COPY_PINNED`.
[[nodiscard]] CISTERN_API transfer_options get_transfer_options();

/// Applies to the transfers that start after it, throughout the process.
CISTERN_API void set_transfer_options(const transfer_options& options);

}  // namespace cistern
