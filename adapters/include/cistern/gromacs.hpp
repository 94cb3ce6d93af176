/// @file
/// The bodies of GROMACS's `DeviceBuffer` functions for SYCL. They are templates over its types,
/// which it does not install. Pinned memory and streams need only <cistern/usm.hpp>. C++17; every
/// failure is a `sycl::exception`.
#pragma once

#include <cistern/usm.hpp>

namespace cistern::gromacs {

/// For `allocateDeviceBuffer`.
template <template <class> class Buffer, class T, class Context>
void allocate(Buffer<T>& buffer, std::size_t count, const Context& where,
              usm::call_site place = usm::call_site::current()) {
  auto fresh = std::make_unique<typename Buffer<T>::SyclBufferWrapper>(nullptr, where.context());
  fresh->ptr_ = usm::malloc_device<T>(count, where.deviceInfo().syclDevice, where.context(), place);
  buffer.buffer_ = std::move(fresh);
}

/// For `freeDeviceBuffer`.
template <class Buffer>
void free(Buffer& buffer) {
  if (buffer.buffer_) usm::free(buffer.buffer_->ptr_, buffer.buffer_->context_);
  buffer.buffer_.reset();
}

/// For the three copies. An end is a host pointer, or a buffer's pointer plus its offset; a range
/// that runs past its buffer is an error.
template <class T, class Stream, class Behavior>
void copy(const T* from, T* to, std::size_t count, const Stream& stream, Behavior behavior) {
  const auto start = behavior == Behavior::Sync ? cistern_copy : cistern_copy_async;
  if (count != 0)
    usm::check(start(usm::handle{stream.stream()}, from, to, usm::bytes_in<T>(count)));
}

/// For `clearDeviceBufferAsync`.
template <class T, class Stream>
void clear(T* start, std::size_t count, const Stream& stream) {
  if (count != 0)
    usm::fill(stream.stream(), reinterpret_cast<std::byte*>(start), {}, usm::bytes_in<T>(count));
}

}  // namespace cistern::gromacs
