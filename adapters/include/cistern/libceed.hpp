/// @file
/// What libCEED's SYCL backends need besides <cistern/usm.hpp>: a queue for a resource string, and
/// arrays that change owners. C++17; every failure is a `sycl::exception`.
#pragma once

#include <cistern/usm.hpp>

namespace cistern::libceed {

/// A new in-order queue for a resource such as "/gpu/sycl/ref:device_id=1". All `Ceed`s on a device
/// share a context, and so their pools.
inline sycl::queue make_queue(const char* resource, const sycl::async_handler& on_error) {
  cistern_device device = nullptr;
  usm::check(cistern_device_open(resource, &device));
  const std::shared_ptr<cistern_device_s> opened{device, cistern_device_release};
  cistern_queue first = nullptr;
  usm::check(cistern_device_default_queue(device, &first));
  const std::shared_ptr<cistern_queue_s> kept{first, cistern_queue_release};
  void* native = nullptr;
  usm::check(cistern_queue_native(first, &native));

  const sycl::queue& model = *static_cast<sycl::queue*>(native);
  sycl::queue made{model.get_context(), model.get_device(), on_error,
                   sycl::property::queue::in_order{}};
  usm::add_queue(made);
  return made;
}

/// For `CeedSetStream`: waits for `current`, and replaces it with the `sycl::queue*` given.
inline void set_stream(sycl::queue& current, void* stream) {
  if (stream == nullptr) throw sycl::exception{sycl::errc::invalid, "the stream is null"};
  const sycl::queue& next = *static_cast<sycl::queue*>(stream);
  if (next.get_device() != current.get_device())
    throw sycl::exception{sycl::errc::invalid, "the stream is on another device than the Ceed"};
  usm::add_queue(next);
  current.wait_and_throw();
  current = next;
}

/// For `CEED_OWN_POINTER`: takes over plain USM, which usm::free() can then free.
template <class T>
T* own(T* array, const sycl::context& context) {
  usm::check(cistern_adopt_usm(usm::handle{context}, const_cast<std::remove_const_t<T>*>(array)));
  return array;
}

/// For `CeedVectorTakeArray`: an owned array as plain USM, which its new owner gives to
/// `sycl::free`. It moves unless it came from own().
template <class T>
[[nodiscard]] T* take(T* array, const sycl::context& context) {
  void* plain = array;
  usm::check(cistern_release_usm(usm::handle{context}, &plain));
  return static_cast<T*>(plain);
}

}  // namespace cistern::libceed
