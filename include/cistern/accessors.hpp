/// @file
/// For code in the accessor style, which keeps its data in `sycl::buffer`s and not in USM.
#pragma once

#include <cistern/error.hpp>
#include <cistern/view.hpp>
#include <sycl/sycl.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace cistern {

/// Part of a one-dimensional `sycl::buffer`, in elements.
template <class T>
class buffer_range {
public:
  explicit buffer_range(const sycl::buffer<T>& whole) : buffer_range{whole, 0, whole.size()} {}

  /// @throws out_of_range if the range runs past the end of `whole`.
  buffer_range(const sycl::buffer<T>& whole, std::size_t offset, std::size_t count)
      : buffer_{whole}, offset_{offset}, count_{count} {
    if (offset > whole.size() || count > whole.size() - offset)
      detail::throw_outside(offset, count, whole.size());
  }

  /// The whole buffer.
  [[nodiscard]] const sycl::buffer<T>& buffer() const noexcept { return buffer_; }
  /// The index of its first element in that buffer.
  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return count_; }

  /// An accessor to this part.
  template <sycl::access_mode Mode>
  [[nodiscard]] sycl::accessor<T, 1, Mode> access(sycl::handler& group) const {
    return {buffer_, group, sycl::range<1>{count_}, sycl::id<1>{offset_}};
  }

private:
  mutable sycl::buffer<T> buffer_;
  std::size_t offset_;
  std::size_t count_;
};

namespace detail {

using command_group = std::function<void(sycl::handler&)>;

/// Submits a command group over `count` elements, unless there are none.
CISTERN_API sycl::event submit_over(queue_ref q, std::size_t count, std::size_t other_count,
                                    const command_group& commands);

/// The same, for commands that borrow host memory: waits for them, and reports asynchronous errors.
CISTERN_API sycl::event complete_over(queue_ref q, std::size_t count, std::size_t other_count,
                                      const command_group& commands);

}  // namespace detail

/// Uploads host elements, and returns when they are reusable.
template <class T>
sycl::event copy(queue_ref q, std::type_identity_t<std::span<const T>> from,
                 const buffer_range<T>& to) {
  return detail::complete_over(q, from.size(), to.size(), [&](sycl::handler& group) {
    group.copy(from.data(), to.template access<sycl::access_mode::write>(group));
  });
}

/// Downloads to host elements, and returns when they are filled.
template <class T>
sycl::event copy(queue_ref q, const buffer_range<T>& from, std::type_identity_t<std::span<T>> to) {
  return detail::complete_over(q, from.size(), to.size(), [&](sycl::handler& group) {
    group.copy(from.template access<sycl::access_mode::read>(group), to.data());
  });
}

/// Copies on the device, without waiting.
/// @throws invalid_argument if the ranges overlap.
template <class T>
sycl::event copy(queue_ref q, const buffer_range<T>& from, const buffer_range<T>& to) {
  const bool same = from.buffer() == to.buffer();
  if (same && from.offset() < to.offset() + to.size() &&
      to.offset() < from.offset() + from.size()) {
    throw invalid_argument{"the ends of this copy overlap; copy through a temporary"};
  }
  // A kernel, because runtimes disagree on explicit copies within one buffer.
  return detail::submit_over(q, from.size(), to.size(), [&](sycl::handler& group) {
    const auto in = buffer_range<T>{from.buffer()}.template access<sycl::access_mode::read>(group);
    const auto out =
        buffer_range<T>{to.buffer()}.template access<sycl::access_mode::read_write>(group);
    group.parallel_for(
        sycl::range<1>{to.size()},
        [=, i = from.offset(), o = to.offset()](sycl::id<1> n) { out[o + n[0]] = in[i + n[0]]; });
  });
}

/// Sets every element to `value`, without waiting.
template <class T>
sycl::event fill(queue_ref q, const buffer_range<T>& to, const std::type_identity_t<T>& value) {
  return detail::submit_over(q, to.size(), to.size(), [&](sycl::handler& group) {
    const auto out =
        buffer_range<T>{to.buffer()}.template access<sycl::access_mode::read_write>(group);
    group.parallel_for(sycl::range<1>{to.size()},
                       [=, o = to.offset()](sycl::id<1> n) { out[o + n[0]] = value; });
  });
}

/// A kernel's access to the elements from one mapped pointer on.
template <class T, sycl::access_mode Mode>
class mapped_accessor {
  // It holds an accessor to the whole buffer, so a discarding mode would lose the other elements.
  static_assert(Mode == sycl::access_mode::read || Mode == sycl::access_mode::write ||
                    Mode == sycl::access_mode::read_write,
                "a mapped pointer is accessed as read, write or read_write");

public:
  /// Const if the access only reads.
  using element_type = std::conditional_t<Mode == sycl::access_mode::read, const T, T>;

  mapped_accessor(const buffer_range<std::byte>& bytes, sycl::handler& group)
      : whole_{buffer_range<std::byte>{bytes.buffer()}.access<Mode>(group)},
        offset_{bytes.offset()},
        size_{bytes.size() / sizeof(T)} {}

  /// One element, counted from the mapped pointer. The index is not checked.
  element_type& operator[](std::size_t index) const {
    return reinterpret_cast<element_type*>(&whole_[offset_])[index];
  }
  /// The number of elements that it reaches.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

private:
  sycl::accessor<std::byte, 1, Mode> whole_;
  std::size_t offset_;
  std::size_t size_;
};

/// Maps plain pointers, interior ones too, to `sycl::buffer`s. Thread-safe. Counts are in elements.
class buffer_map {
public:
  /// A new buffer, and a pointer that stands for it and must not be dereferenced. Null for no
  /// elements.
  template <class T>
  [[nodiscard]] T* allocate(std::size_t count) {
    const std::size_t bytes = detail::bytes_in<T>(count);
    if (bytes == 0) return nullptr;
    // Never touched, so it costs address space alone, and no other pointer can collide with it.
    std::shared_ptr<void> name{::operator new(bytes, name_alignment, std::nothrow),
                               [](void* p) { ::operator delete(p, name_alignment); }};
    if (!name)
      throw out_of_memory{"no address space is left to name a buffer of " + std::to_string(bytes) +
                          " bytes"};
    const std::lock_guard lock{mutex_};
    entries_.insert_or_assign(address(name.get()),
                              entry{sycl::buffer<std::byte>{sycl::range<1>{bytes}}, name});
    return static_cast<T*>(name.get());
  }

  /// Forgets the buffer that starts at `pointer`, or the copy of the host array there. Null does
  /// nothing.
  /// @throws invalid_pointer if this map did not allocate it.
  void deallocate(const void* pointer) {
    std::unique_lock lock{mutex_};
    const auto gone = entries_.extract(address(pointer));  // a buffer's destructor may block
    const auto copies = host_copies_.extract(address(pointer));
    lock.unlock();
    if (gone.empty() && copies.empty() && pointer != nullptr)
      throw invalid_pointer{"no mapped buffer starts at this pointer"};
  }

  /// Forgets every buffer, and every copy of a host array.
  void deallocate_all() {
    std::unique_lock lock{mutex_};
    const auto gone = std::exchange(entries_, {});
    const auto copies = std::exchange(host_copies_, {});
    lock.unlock();
  }

  /// Whether the pointer is in a buffer from allocate().
  [[nodiscard]] bool contains(const void* pointer) const {
    const std::lock_guard lock{mutex_};
    return find(pointer, 0).has_value();
  }

  /// The bytes of `count` elements at a mapped pointer.
  /// @throws invalid_pointer if it is unknown, out_of_range if its buffer ends sooner.
  template <class T>
  [[nodiscard]] buffer_range<std::byte> range(const T* pointer, std::size_t count) const {
    const std::lock_guard lock{mutex_};
    if (auto found = find(pointer, detail::bytes_in<T>(count))) return *found;
    throw invalid_pointer{"this pointer is in no mapped buffer"};
  }

  /// Access to everything from a mapped pointer to the end of its buffer.
  template <sycl::access_mode Mode = sycl::access_mode::read_write, class T>
  [[nodiscard]] mapped_accessor<T, Mode> access(sycl::handler& group, const T* pointer) const {
    const auto start = range(pointer, 0);
    return {{start.buffer(), start.offset(), start.buffer().size() - start.offset()}, group};
  }

  /// Access to `count` elements. An unknown pointer is taken for a host array, which a kernel may
  /// only read. It sees the elements as they are now, and they may change once the command group
  /// has been submitted. If they have changed since the last call, this one waits for the kernels
  /// that read the old ones. The map keeps its copy of the array until deallocate().
  /// @throws invalid_argument for any other access to a host array, since nothing could tell when
  /// to write it back.
  template <sycl::access_mode Mode = sycl::access_mode::read_write, class T>
  [[nodiscard]] mapped_accessor<T, Mode> access(sycl::handler& group, const T* pointer,
                                                std::size_t count) {
    const std::size_t bytes = detail::bytes_in<T>(count);
    std::unique_lock lock{mutex_};
    if (const auto found = find(pointer, bytes)) return {*found, group};
    if (Mode != sycl::access_mode::read) {
      throw invalid_argument{
          "this pointer is in no mapped buffer, and a kernel's writes to a host array would be "
          "lost; ask for access_mode::read, or use allocate, upload and download"};
    }
    const std::shared_ptr<host_copy> copy = copy_for(pointer, bytes);
    lock.unlock();
    return {copy->refreshed(pointer, bytes), group};
  }

  /// From host elements to a mapped pointer. Returns when they are reusable.
  template <class T>
  void upload(queue_ref q, const T* from, T* to, std::size_t count) const {
    if (count != 0) cistern::copy(q, std::as_bytes(std::span{from, count}), range(to, count));
  }

  /// From a mapped pointer to host elements. Returns when they are filled.
  template <class T>
  void download(queue_ref q, const T* from, T* to, std::size_t count) const {
    if (count != 0)
      cistern::copy(q, range(from, count), std::as_writable_bytes(std::span{to, count}));
  }

  /// Between mapped pointers, without waiting.
  template <class T>
  void copy(queue_ref q, const T* from, T* to, std::size_t count) const {
    if (count != 0) cistern::copy(q, range(from, count), range(to, count));
  }

  /// Sets mapped elements to `value`, without waiting.
  template <class T>
  void fill(queue_ref q, T* to, std::size_t count, const std::type_identity_t<T>& value) const {
    detail::submit_over(q, count, count, [&](sycl::handler& group) {
      const mapped_accessor<T, sycl::access_mode::read_write> out{range(to, count), group};
      group.parallel_for(sycl::range<1>{count}, [=](sycl::id<1> n) { out[n[0]] = value; });
    });
  }

private:
  struct entry {
    sycl::buffer<std::byte> buffer;
    std::shared_ptr<void> name;
  };

  // The buffer that stands for a host array.
  class host_copy {
  public:
    explicit host_copy(std::size_t capacity) : buffer_{sycl::range<1>{capacity}} {}

    buffer_range<std::byte> refreshed(const void* array, std::size_t bytes) {
      const std::lock_guard lock{mutex_};
      if (contents_.size() < bytes || std::memcmp(contents_.data(), array, bytes) != 0) {
        const sycl::host_accessor out{buffer_, sycl::write_only, sycl::no_init};
        const auto* const first = static_cast<const std::byte*>(array);
        contents_.assign(first, first + bytes);
        std::memcpy(&out[0], first, bytes);
      }
      return {buffer_, 0, bytes};
    }

  private:
    std::mutex mutex_;
    sycl::buffer<std::byte> buffer_;
    std::vector<std::byte> contents_;  // reading the buffer to compare could wait for a kernel
  };

  static constexpr std::align_val_t name_alignment{256};
  static std::uintptr_t address(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
  }

  [[nodiscard]] std::optional<buffer_range<std::byte>> find(const void* pointer,
                                                            std::size_t bytes) const {
    const auto above = entries_.upper_bound(address(pointer));
    if (above == entries_.begin()) return std::nullopt;
    const auto& [start, found] = *std::prev(above);
    if (address(pointer) - start >= found.buffer.size()) return std::nullopt;
    return buffer_range<std::byte>{found.buffer, address(pointer) - start, bytes};
  }

  // A command group that is still open may hold any of these buffers, so none is ever replaced. An
  // array has one for each power of two of its size instead.
  std::shared_ptr<host_copy> copy_for(const void* array, std::size_t bytes) {
    if (array == nullptr || bytes == 0) throw invalid_argument{"cannot map a null or empty range"};
    if (bytes > PTRDIFF_MAX) detail::throw_too_many(bytes, 1);
    const auto above = entries_.upper_bound(address(array));
    if (above != entries_.end() && above->first - address(array) < bytes) {
      throw invalid_argument{"this range overlaps one that is mapped already"};
    }
    const std::size_t capacity = std::bit_ceil(bytes);
    std::shared_ptr<host_copy>& copy = host_copies_[address(array)][capacity];
    if (!copy) copy = std::make_shared<host_copy>(capacity);
    return copy;
  }

  mutable std::mutex mutex_;
  std::map<std::uintptr_t, entry> entries_;
  std::map<std::uintptr_t, std::map<std::size_t, std::shared_ptr<host_copy>>> host_copies_;
};

}  // namespace cistern
