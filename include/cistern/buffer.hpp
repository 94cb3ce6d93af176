/// @file
/// An owning, typed, pooled array.
#pragma once

#include <cistern/pageable.hpp>
#include <cistern/placement.hpp>
#include <cistern/transfer.hpp>
#include <cistern/view.hpp>

#include <algorithm>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cistern {

/// An array in device, pinned, shared or host memory. It comes from a pool and is freed in the
/// order of its own queue, so it may die while kernels still use it.
///
/// Whatever a member does to the contents, later work on the buffer's queue sees it. If a member
/// throws for want of memory or range, the buffer is unchanged.
template <class T, kind Kind = kind::device>
class buffer {
  static_assert(
      std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
      "a buffer's elements are moved as bytes; for a read-only table, use a view of const T");

public:
  /// The type of the elements.
  using value_type = T;
  /// Where they live.
  static constexpr kind memory_kind = Kind;

  /// Empty. If it ever grows, it does so on `device{}`.
  buffer() = default;

  /// `count` uninitialised elements.
  template <std::integral Count>
  buffer(placement where, Count count, const allocation_options& options = {})
      : where_{std::in_place, std::in_place, where},
        label_{options.label},
        options_{detail::aligned_for<T>(options)},
        data_{static_cast<T*>(where_->allocate(detail::bytes_in<T>(static_cast<std::size_t>(count)),
                                               Kind, options_, &options_.place))},
        size_{static_cast<std::size_t>(count)},
        capacity_{size_} {}

  /// `count` copies of `value`.
  template <std::integral Count>
  buffer(const placement& where, Count count, const T& value,
         const allocation_options& options = {})
      : buffer{where, count, options} {
    modify([&] { return cistern::fill(get_queue(), view(), value); });
  }

  /// A copy of any buffer, view or contiguous range, made on the new buffer's queue. If another
  /// queue is still writing the source, wait for that one first.
  template <class From>
    requires copyable_to<From, cistern::view<T, Kind>>
  buffer(const placement& where, From&& from, const allocation_options& options = {})
      : buffer{where, view_of(from).size(), options} {
    modify([&] { return cistern::copy(get_queue(), from, view()); });
  }

  buffer(buffer&& other) noexcept { swap(other); }
  buffer& operator=(buffer&& other) noexcept {
    buffer{std::move(other)}.swap(*this);
    return *this;
  }

  /// Copies are explicit: see clone().
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;

  ~buffer() { reset(); }

  /// Exchanges the contents, with their queues, pools and labels. No element moves.
  void swap(buffer& other) noexcept {
    where_.swap(other.where_);
    label_.swap(other.label_);
    std::swap(options_, other.options_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  /// The first element. Null if the buffer holds no memory.
  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  /// The number of elements that fit without another allocation.
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  /// Whether the size is 0.
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// The queue that the buffer works and is freed on.
  [[nodiscard]] queue get_queue() const {
    return where_ ? where_->get_queue() : device{}.default_queue();
  }

  /// All the elements, for a kernel to capture.
  [[nodiscard]] cistern::view<T, Kind> view() noexcept { return {data_, size_}; }
  [[nodiscard]] cistern::view<const T, Kind> view() const noexcept { return {data_, size_}; }

  /// So that a function that takes a view takes a buffer too.
  operator cistern::view<T, Kind>() & noexcept { return view(); }
  /// The same, for a read-only view.
  operator cistern::view<const T, Kind>() const& noexcept { return view(); }

  /// `count` elements from `offset` on.
  /// @throws out_of_range if they run past the end.
  [[nodiscard]] cistern::view<T, Kind> view(std::size_t offset, std::size_t count) {
    return view().subview(offset, count);
  }
  /// @throws out_of_range if they run past the end.
  [[nodiscard]] cistern::view<const T, Kind> view(std::size_t offset, std::size_t count) const {
    return view().subview(offset, count);
  }

  /// @name Direct access from the host, which waits for nothing
  /// @{

  /// One element. The index is not checked.
  T& operator[](std::size_t index)
    requires(host_accessible(Kind))
  {
    return data_[index];
  }
  const T& operator[](std::size_t index) const
    requires(host_accessible(Kind))
  {
    return data_[index];
  }
  /// The first element.
  [[nodiscard]] T* begin() noexcept
    requires(host_accessible(Kind))
  {
    return data_;
  }
  /// One past the last element.
  [[nodiscard]] T* end() noexcept
    requires(host_accessible(Kind))
  {
    return data_ + size_;
  }
  [[nodiscard]] const T* begin() const noexcept
    requires(host_accessible(Kind))
  {
    return data_;
  }
  [[nodiscard]] const T* end() const noexcept
    requires(host_accessible(Kind))
  {
    return data_ + size_;
  }
  /// @}

  /// Reads one element, after the queue's earlier work.
  [[nodiscard]] T get(std::size_t index) const {
    const auto element = view(index, 1);
    T value;
    cistern::copy(get_queue(), element, cistern::view<T, kind::host>{&value, 1});
    return value;
  }

  /// Writes one element, after the queue's earlier work.
  void set(std::size_t index, const T& value) {
    const auto element = view(index, 1);
    modify([&] { return cistern::fill(get_queue(), element, value); });
  }

  /// The contents, after the queue's earlier work.
  [[nodiscard]] std::vector<T> to_vector() const {
    if (empty()) return {};
    if constexpr (std::is_same_v<T, bool>) {  // std::vector<bool> is not an array
      const buffer<bool, kind::host> flags{get_queue(), view()};
      return std::vector<bool>(flags.begin(), flags.end());
    } else {
      return cistern::to_vector(get_queue(), view());
    }
  }

  /// A copy of the contents, on the same queue and with the same pool and label.
  [[nodiscard]] buffer clone(source_line place = std::source_location::current()) const {
    if (!where_) return {};
    allocation_options same = options();
    same.place = place;
    return {*where_, view(), same};
  }

  /// Moves the buffer into a handle that can be copied.
  [[nodiscard]] std::shared_ptr<buffer> share() && {
    return std::make_shared<buffer>(std::move(*this));
  }

  /// As cistern::used_on(). The queue stays declared if the contents move.
  void used_on(queue_ref q) const {
    if (data_ != nullptr) cistern::used_on(q, data_);
  }

  /// Makes room for exactly `count` elements, and keeps the contents. If they must move, that
  /// follows the work so far on every declared queue, and needs room for both blocks.
  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    set_capacity(count, options());
    set_size(size_);
  }

  /// Reduces the capacity to the size.
  void shrink_to_fit() {
    if (size_ < capacity_) set_capacity(size_, options());
  }

  /// Frees the memory. Unlike assigning an empty buffer, it keeps the queue, the pool and the
  /// label.
  void reset() noexcept {
    if (data_ != nullptr) where_->release(std::exchange(data_, nullptr), Kind);
    size_ = capacity_ = 0;
  }

  /// Keeps the contents. New elements are uninitialised.
  void resize(std::size_t count) {
    if (count > capacity_) set_capacity(count, options());
    set_size(count);
  }

  /// Keeps the contents, and sets new elements to `value`.
  void resize(std::size_t count, T value) {
    const std::size_t before = size_;
    resize(count);
    if (count > before)
      modify([&] { return cistern::fill(get_queue(), view().subview(before), value); });
  }

  /// Discards the contents. When it must grow it takes a fifth more, if that can be had, so that
  /// sizes that creep upwards seldom move the buffer. The old block goes only once the new one is
  /// there: where both cannot fit, call reset() first.
  void resize_for_overwrite(std::size_t count) {
    if (count > capacity_) {
      std::size_t room = count + std::min(count / 5, SIZE_MAX - count);
      const std::size_t bytes = detail::bytes_in<T>(room);
      void* fresh = home().allocate_if_spare(bytes, Kind, options());
      if (fresh == nullptr) {
        room = count;
        fresh = allocate(room);
      }
      where_->replace(data_, fresh);
      data_ = static_cast<T*>(fresh);
      capacity_ = room;
    }
    set_size(count);
  }

  /// Appends a copy of any buffer, view or contiguous range, which may be part of this buffer. The
  /// capacity doubles, where that much can be had, so the cost is amortised.
  template <class From>
    requires copyable_to<From, cistern::view<T, Kind>>
  void append(From&& from) {
    auto source = view_of(from);
    if (source.empty()) return;
    const std::size_t before = size_;
    const std::size_t count = before + std::min(source.size(), SIZE_MAX - before);
    if (count > capacity_) {
      const bool is_own = !std::less<const T*>{}(source.data(), data_) &&
                          std::less<const T*>{}(source.data(), data_ + before);
      const std::ptrdiff_t offset = is_own ? source.data() - data_ : 0;
      grow_for(count);
      if (is_own) source = {data_ + offset, source.size()};
    }
    set_size(count);
    try {
      modify([&] { return cistern::copy(get_queue(), source, view().subview(before)); });
    } catch (...) {
      set_size(before);
      throw;
    }
  }

  /// Appends from the host, in amortised constant time. Like indexing it waits for nothing, unless
  /// the contents must move.
  void push_back(T value)
    requires(host_accessible(Kind))
  {
    if (size_ == capacity_) {
      allocation_options idle = options();
      idle.ready = readiness::idle;
      set_capacity(std::max<std::size_t>(2 * capacity_, 16), idle);
    }
    set_size(size_ + 1);
    data_[size_ - 1] = value;
  }

private:
  [[nodiscard]] allocation_options options() const {
    allocation_options result = options_;
    result.label = label_;
    return where_ ? where_->adjusted(result) : result;
  }

  const placement& home() { return where_ ? *where_ : where_.emplace(device{}); }

  T* allocate(std::size_t count) {
    const std::size_t bytes = detail::bytes_in<T>(count);
    return static_cast<T*>(home().allocate(bytes, Kind, options()));
  }

  void set_capacity(std::size_t count, const allocation_options& how) {
    const std::size_t bytes = detail::bytes_in<T>(count);
    data_ = static_cast<T*>(
        data_ == nullptr ? home().allocate(bytes, Kind, how)
                         : untyped::reallocate(get_queue(), data_, bytes, size_ * sizeof(T), how));
    capacity_ = count;
  }

  void grow_for(std::size_t count) {
    try {
      set_capacity(std::max(count, 2 * capacity_), options());
    } catch (const out_of_memory&) {
      if (count >= 2 * capacity_) throw;
      set_capacity(count, options());
    }
  }

  void set_size(std::size_t count) {
    if (data_ != nullptr) where_->set_size_in_use(data_, count * sizeof(T));
    size_ = count;
  }

  template <class Transfer>
  void modify(Transfer transfer) const {
    const bool waits = where_->must_wait(Kind);
    event done = transfer();
    if (waits) done.wait();
  }

  std::optional<placement> where_;
  std::string label_;
  allocation_options options_{.alignment = std::max<std::size_t>(alignof(T), 256), .place = {}};
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// `buffer values{q, host_vector}` is a device buffer of the vector's elements.
template <class Where, memory_range From>
buffer(Where&&, From&&, const allocation_options& = {})
    -> buffer<std::remove_const_t<element_of<From>>>;

}  // namespace cistern
