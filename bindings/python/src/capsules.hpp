// DLPack's capsules. nanobind's own cannot mark a copy, and their deleter needs an interpreter.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "interpreter.hpp"

namespace cistern::python::dlpack {

// DLManagedTensor, for consumers from before version 1.0.
struct legacy_tensor {
  static constexpr const char* capsule_name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  nb::dlpack::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(legacy_tensor*) = nullptr;
};

// DLManagedTensorVersioned.
struct versioned_tensor {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t is_copied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(versioned_tensor*) = nullptr;
  std::uint64_t flags = 0;
  nb::dlpack::dltensor tensor;
};

// Completes `header` as a packed tensor, which keeps `owner` until its deleter runs.
template <class Managed>
nb::object capsule_of(const Managed& header, const nb::tuple& extents, bool is_column_major,
                      nb::object owner) {
  struct exported {
    Managed managed;
    std::vector<std::int64_t> shape_and_strides;
    PyObject* owner;
  };
  const std::size_t rank = extents.size();
  auto whole = std::make_unique<exported>(
      exported{header, std::vector<std::int64_t>(2 * rank), owner.ptr()});
  Managed& managed = whole->managed;
  nb::dlpack::dltensor& tensor = managed.tensor;
  tensor.ndim = static_cast<std::int32_t>(rank);
  tensor.shape = whole->shape_and_strides.data();
  tensor.strides = tensor.shape + rank;
  std::int64_t stride = 1;
  for (std::size_t n = 0; n < rank; ++n) {
    const std::size_t axis = is_column_major ? n : rank - 1 - n;
    tensor.shape[axis] = nb::cast<std::int64_t>(extents[axis]);
    tensor.strides[axis] = std::exchange(stride, stride * tensor.shape[axis]);
  }
  managed.deleter = [](Managed* self) {
    const std::unique_ptr<exported> last{static_cast<exported*>(self->context)};
    drop_from_any_thread(last->owner);
  };

  // A consumer renames the capsule when it takes the tensor over.
  PyObject* const capsule = PyCapsule_New(&managed, Managed::capsule_name, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::capsule_name) == 0) return;
    auto* const unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::capsule_name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error{};
  managed.context = whole.release();
  owner.release();
  return nb::steal(capsule);
}

// Another library's tensor, which lasts as long as `keeper`.
struct imported {
  nb::dlpack::dltensor tensor;
  bool read_only;
  nb::object keeper;
};

// Nothing unless `capsule` holds an unused tensor of this type.
template <class Managed>
std::optional<imported> take_over(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Managed::capsule_name) == 0) return std::nullopt;
  auto* const given =
      static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::capsule_name));
  bool read_only = false;
  if constexpr (std::is_same_v<Managed, versioned_tensor>) {
    if (given->major != 1) return std::nullopt;
    read_only = (given->flags & versioned_tensor::read_only) != 0;
  }
  nb::capsule keeper{given, [](void* kept) noexcept {
                       const nb::error_scope keeps_an_exception_in_flight;
                       auto* const last = static_cast<Managed*>(kept);
                       if (last->deleter != nullptr) last->deleter(last);
                     }};
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  return imported{given->tensor, read_only, std::move(keeper)};
}

}  // namespace cistern::python::dlpack
