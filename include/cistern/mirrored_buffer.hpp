/// @file
/// One array with a host side and a device side.
#pragma once

#include <cistern/export.h>
#include <cistern/buffer.hpp>

#include <memory>

namespace cistern {

namespace engine {
class mirror;
}  // namespace engine

namespace untyped {

/// Which bytes of a mirrored_buffer are stale on each side, and which queues use them.
class CISTERN_API mirror {
public:
  /// What is to be done with a range.
  enum class use : std::uint8_t {
    read,       ///< As mirrored_buffer::read().
    write,      ///< As mirrored_buffer::write().
    overwrite,  ///< As mirrored_buffer::overwrite().
  };

  /// Of no bytes.
  mirror() = default;
  /// With `has_contents`, they are on the device side, in the order of `home`.
  mirror(const queue& home, void* host, void* device, std::size_t bytes, bool has_contents);

  /// Readies a range of the device side for later work on `q`.
  void use_on_device(queue_ref q, std::size_t offset, std::size_t bytes, use how);
  /// Readies a range of the host side, and returns when the host may touch it.
  void use_on_host(std::size_t offset, std::size_t bytes, use how);

private:
  std::shared_ptr<engine::mirror> state_;
};

}  // namespace untyped

/// An array in device memory with a copy in pinned memory. Asking for a side copies only what is
/// stale there, and orders the caller after the earlier uses that conflict with it.
///
/// A view is good until the same elements are next asked for on the other side, or on another
/// queue. Submit the work that uses it before that; the work need not have finished. Ask outside a
/// command group, and from one thread at a time.
template <class T>
class mirrored_buffer {
  using use = untyped::mirror::use;

public:
  /// The type of the elements.
  using value_type = T;

  /// Empty.
  mirrored_buffer() = default;

  /// `count` uninitialised elements. A pool in `where` is for the device side.
  template <std::integral Count>
  mirrored_buffer(const placement& where, Count count, const allocation_options& options = {})
      : mirrored_buffer{buffer<T>{where, count, options}, options, false} {}

  /// `count` copies of `value`.
  template <std::integral Count>
  mirrored_buffer(const placement& where, Count count, const T& value,
                  const allocation_options& options = {})
      : mirrored_buffer{buffer<T>{where, count, value, options}, options, true} {}

  /// A copy of any buffer, view or contiguous range.
  template <class From>
    requires copyable_to<From, view<T>>
  mirrored_buffer(const placement& where, From&& from, const allocation_options& options = {})
      : mirrored_buffer{buffer<T>{where, from, options}, options, true} {}

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return device_.size(); }
  /// Whether the size is 0.
  [[nodiscard]] bool empty() const noexcept { return device_.empty(); }

  /// @name The device side, for work that is submitted to `q` afterwards
  /// The host does not wait. `read` leaves both sides valid. `write` keeps the contents and makes
  /// the host side stale. `overwrite` uploads nothing, so every element must be written. A range
  /// that lies outside the array throws out_of_range.
  /// @{

  /// Uploads what is stale on the device.
  [[nodiscard]] view<const T> read(queue_ref q) { return read(q, 0, size()); }
  /// Uploads what is stale on the device, and makes the host side stale.
  [[nodiscard]] view<T> write(queue_ref q) { return write(q, 0, size()); }
  /// Only makes the host side stale.
  [[nodiscard]] view<T> overwrite(queue_ref q) { return overwrite(q, 0, size()); }

  [[nodiscard]] view<const T> read(queue_ref q, std::size_t offset, std::size_t count) {
    return on_device(q, offset, count, use::read);
  }
  [[nodiscard]] view<T> write(queue_ref q, std::size_t offset, std::size_t count) {
    return on_device(q, offset, count, use::write);
  }
  [[nodiscard]] view<T> overwrite(queue_ref q, std::size_t offset, std::size_t count) {
    return on_device(q, offset, count, use::overwrite);
  }
  /// @}

  /// @name The host side, ready at once
  /// The same three ways. They wait for a download, and the two that write wait for earlier
  /// uploads.
  /// @{

  /// Downloads what is stale on the host.
  [[nodiscard]] view<const T, kind::pinned> host_read() { return host_read(0, size()); }
  /// Downloads what is stale on the host, and makes the device side stale.
  [[nodiscard]] view<T, kind::pinned> host_write() { return host_write(0, size()); }
  /// Only makes the device side stale.
  [[nodiscard]] view<T, kind::pinned> host_overwrite() { return host_overwrite(0, size()); }

  [[nodiscard]] view<const T, kind::pinned> host_read(std::size_t offset, std::size_t count) {
    return on_host(offset, count, use::read);
  }
  [[nodiscard]] view<T, kind::pinned> host_write(std::size_t offset, std::size_t count) {
    return on_host(offset, count, use::write);
  }
  [[nodiscard]] view<T, kind::pinned> host_overwrite(std::size_t offset, std::size_t count) {
    return on_host(offset, count, use::overwrite);
  }
  /// @}

private:
  mirrored_buffer(buffer<T>&& contents, allocation_options options, bool has_contents)
      : device_{std::move(contents)} {
    options.ready = readiness::idle;
    host_ = {device_.get_queue(), size(), options};
    state_ = {device_.get_queue(), host_.data(), device_.data(), size() * sizeof(T), has_contents};
  }

  view<T> on_device(queue_ref q, std::size_t offset, std::size_t count, use how) {
    const view<T> part = device_.view(offset, count);
    state_.use_on_device(q, offset * sizeof(T), count * sizeof(T), how);
    return part;
  }

  view<T, kind::pinned> on_host(std::size_t offset, std::size_t count, use how) {
    const view<T, kind::pinned> part = host_.view(offset, count);
    state_.use_on_host(offset * sizeof(T), count * sizeof(T), how);
    return part;
  }

  buffer<T> device_;
  buffer<T, kind::pinned> host_;
  untyped::mirror state_;
};

/// `mirrored_buffer values{q, host_vector}` has the vector's elements.
template <class Where, memory_range From>
mirrored_buffer(Where&&, From&&, const allocation_options& = {})
    -> mirrored_buffer<std::remove_const_t<element_of<From>>>;

}  // namespace cistern
