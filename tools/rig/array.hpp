// Typed memory for the tools, which cannot use the C++ interface since that needs SYCL.
#pragma once

#include <cistern/detail/fresh_vector.hpp>

#include "engine/transfer/transfer.hpp"
#include "rig/rig.hpp"

namespace cistern::cli {

using core::GiB;
using core::KiB;
using core::MiB;
using engine::region;

// So many elements of a vector, from `first` on.
template <class T>
region part_of(const std::vector<T>& values, std::size_t count, std::size_t first = 0) {
  return {const_cast<T*>(values.data()) + first, count * sizeof(T)};
}

// As cistern::copy. It returns the marker of the copy's end.
inline core::marker_ptr copy(queue_state& q, region from, region to) {
  return engine::copy(q, {from, to}, nullptr, engine::completion::host_ends).last;
}

// A block that is freed in the order of its queue.
template <class T>
class array {
public:
  array(queue q, engine::resource& from, std::size_t count)
      : queue_{std::move(q)},
        from_{from},
        data_{static_cast<T*>(engine::allocate(from, *queue_, count * sizeof(T), {}))},
        size_{count} {}
  array(const queue& q, std::size_t count, kind memory = kind::device)
      : array{q, engine::pool_of(*q, memory), count} {}
  array(const array&) = delete;
  array& operator=(const array&) = delete;
  ~array() {
    core::warn_on_failure([&] { engine::deallocate(&from_, *queue_, data_); });
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  operator region() const { return part_of(*this, size_); }

  friend region part_of(const array& a, std::size_t count, std::size_t first = 0) {
    return {a.data_ + first, count * sizeof(T), a.from_.memory};
  }

  core::marker_ptr fill(const T& value) const {
    return engine::fill(*queue_, *this, std::as_bytes(std::span{&value, 1}), nullptr).last;
  }

  [[nodiscard]] std::vector<T> to_vector(std::size_t first = 0,
                                         std::size_t most = core::unlimited) const {
    auto values = detail::fresh_vector<T>(std::min(most, size_ - first));
    copy(*queue_, part_of(*this, values.size(), first), part_of(values, values.size()));
    return values;
  }
  [[nodiscard]] T get(std::size_t index) const { return to_vector(index, 1).front(); }

private:
  const queue queue_;
  engine::resource& from_;
  T* const data_;
  const std::size_t size_;
};

}  // namespace cistern::cli
