/// @file
/// Arrays that make way when the device is full.
#pragma once

#include <cistern/export.h>
#include <cistern/pool.hpp>
#include <cistern/view.hpp>

#include <memory>
#include <utility>

namespace cistern {

namespace engine {
class spillable_block;
}  // namespace engine

namespace untyped {

/// What a spillable_buffer is made of. Copies share one block.
class CISTERN_API spillable {
public:
  spillable(queue_ref q, const pool& from, std::size_t bytes, const allocation_options& options);

  /// Each hold() needs one let_go() on the same queue, after the last submission that uses the
  /// block.
  [[nodiscard]] void* hold(queue_ref q, bool writes) const;
  /// Ends a hold. The block may spill once the work so far on `q` has finished.
  void let_go(queue_ref q) const noexcept;

  /// As spillable_buffer::prefetch().
  void prefetch(queue_ref q) const;
  /// As spillable_buffer::is_spilled().
  [[nodiscard]] bool is_spilled() const;

private:
  std::shared_ptr<engine::spillable_block> state_;
};

}  // namespace untyped

/// Keeps a spillable_buffer on the device. Submit the work that uses view() to the holding queue
/// before this dies; that work need not have finished.
template <class T>
class [[nodiscard]] held {
public:
  /// @cond
  held(untyped::spillable block, queue_ref q, std::size_t size)
      : block_{std::move(block)},
        queue_{q.handle()},
        view_{static_cast<T*>(block_.hold(q, !std::is_const_v<T>)), size} {}
  /// @endcond

  held(held&& other) noexcept
      : block_{std::move(other.block_)},
        queue_{other.queue_},
        view_{std::exchange(other.view_, {})} {}
  held& operator=(held&&) = delete;
  ~held() {
    if (view_.data() != nullptr) block_.let_go(queue_);
  }

  /// The elements, at the address that they have during this hold.
  [[nodiscard]] cistern::view<T> view() const noexcept { return view_; }

private:
  untyped::spillable block_;
  queue queue_;
  cistern::view<T> view_;
};

/// A device array that may be moved to pinned host memory while nobody holds it. When its pool is
/// at its budget, or the device is full, the least recently held goes first. Its address may differ
/// from one hold to the next. Thread-safe.
template <class T>
class spillable_buffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "a buffer's elements are moved as bytes");

public:
  /// `count` uninitialised elements. It takes no memory until it is first held.
  spillable_buffer(queue_ref q, std::size_t count, const allocation_options& options = {})
      : spillable_buffer{q, default_pool(q), count, options} {}

  /// In a device pool of your own.
  spillable_buffer(queue_ref q, const pool& from, std::size_t count,
                   const allocation_options& options = {})
      : block_{q, from, detail::bytes_in<T>(count), detail::aligned_for<T>(options)},
        size_{count} {}

  spillable_buffer(spillable_buffer&& other) noexcept
      : block_{std::move(other.block_)}, size_{std::exchange(other.size_, 0)} {}
  spillable_buffer& operator=(spillable_buffer&& other) noexcept {
    block_ = std::move(other.block_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Brings the contents back, for work submitted to `q` from now on. The host goes on.
  /// @throws out_of_memory if it cannot be made to fit. Nothing is lost.
  held<T> hold(queue_ref q) { return {block_, q, size_}; }

  /// The same, for reading. What is only read is not copied out again.
  held<const T> hold(queue_ref q) const { return {block_, q, size_}; }
  /// The same, on a buffer that is not const.
  held<const T> hold_for_reading(queue_ref q) const { return hold(q); }

  /// Starts bringing the contents back, beside the work on `q`.
  void prefetch(queue_ref q) const { block_.prefetch(q); }

  /// Whether the contents are on the host alone.
  [[nodiscard]] bool is_spilled() const { return block_.is_spilled(); }

private:
  untyped::spillable block_;
  std::size_t size_;
};

}  // namespace cistern
