// Checks what callers pass. An array is made in less time than one function of Python takes, so
// these are here.
#pragma once

#include "handles.hpp"
#include "interpreter.hpp"

namespace cistern::python {

struct element_type {
  nb::object dtype;
  std::size_t size;
};
element_type element_type_of(nb::handle dtype_like);

struct checked_shape {
  nb::tuple extents;
  std::size_t bytes;
};
checked_shape shape_of(nb::handle shape_like, std::size_t element_size);

// A Queue, which the device must have made already.
nb::object default_queue_of(device_state& on);
// A Queue. None stands for the default one of the device 'auto'.
nb::object queue_of(nb::handle given);
kind kind_of(std::string_view name);

// Raises one of Python's own exceptions. The message is formatted as by str.format.
[[noreturn]] void raise(PyObject* type, const char* message, const auto&... values) {
  PyErr_SetObject(type, nb::str{message}.format(values...).ptr());
  throw nb::python_error{};
}

void bind_arguments(nb::module_& m);

}  // namespace cistern::python
