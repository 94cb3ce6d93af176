// Exports through DLPack. nanobind's own cannot mark a copy, and its deleter needs an interpreter.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "interpreter.hpp"

namespace cistern::python::dlpack {

// DLManagedTensor, for consumers from before version 1.0.
struct legacy_tensor {
  static constexpr const char* capsule_name = "dltensor";

  nb::dlpack::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(legacy_tensor*) = nullptr;
};

// DLManagedTensorVersioned.
struct versioned_tensor {
  static constexpr const char* capsule_name = "dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t is_copied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(versioned_tensor*) = nullptr;
  std::uint64_t flags = 0;
  nb::dlpack::dltensor tensor;
};

// Completes `header` as a tensor in C order, which keeps `owner` until its deleter runs.
template <class Managed>
nb::object capsule_of(const Managed& header, const nb::tuple& extents, nb::object owner) {
  struct exported {
    Managed managed;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    PyObject* owner;
  };
  std::vector<std::int64_t> shape;
  shape.reserve(extents.size());
  for (const nb::handle extent : extents) shape.push_back(nb::cast<std::int64_t>(extent));
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];

  auto whole = std::make_unique<exported>(
      exported{header, std::move(shape), std::move(strides), owner.ptr()});
  Managed& managed = whole->managed;
  managed.tensor.ndim = static_cast<std::int32_t>(whole->shape.size());
  managed.tensor.shape = whole->shape.data();
  managed.tensor.strides = whole->strides.data();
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

}  // namespace cistern::python::dlpack
