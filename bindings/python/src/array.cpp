#include "array.hpp"

#include <nanobind/stl/string_view.h>

namespace cistern::python {
namespace {

nb::handle array_class;  // the subclass in Python

bool names_column_major(std::string_view order) {
  if (order != "C" && order != "F")
    raise(PyExc_ValueError, "the order is 'C' or 'F', not {!r}", order);
  return order == "F";
}

bool has_two_orders(const nb::tuple& shape) {
  std::size_t long_axes = 0;
  for (const nb::handle extent : shape) {
    if (nb::cast<std::size_t>(extent) == 0) return false;
    long_axes += nb::cast<std::size_t>(extent) > 1 ? 1 : 0;
  }
  return long_axes > 1;
}

nb::object empty(nb::handle shape_like, nb::handle dtype_like, nb::handle given_queue,
                 std::string_view kind_name, std::string_view order, std::string_view label) {
  element_type element = element_type_of(dtype_like);
  checked_shape shape = shape_of(shape_like, element.size);
  nb::object on = queue_of(given_queue);
  const kind where = kind_of(kind_name);
  const bool is_column_major = names_column_major(order);
  const queue& q = *nb::inst_ptr<queue>(on);

  // Giving up the GIL takes longer than a hit.
  engine::resource* const pool = q->home->existing_default_pool(where);
  void* start =
      pool != nullptr ? pool->allocate_quickly(*q, shape.bytes, {.label = label}) : nullptr;
  if (start == nullptr) {
    drop_deferred();  // only the main thread serves pending calls, and it may be asleep
    const allocation_options options{.label = label, .place = call_site_if_wanted()};
    const without_gil waits;
    start = allocate_block(q, shape.bytes, where, options);
  }
  return make_array(make_memory(q, start), std::move(shape.extents), std::move(element.dtype),
                    std::move(on), where, false, is_column_major);
}

}  // namespace

nb::object make_array(nb::object owner, nb::tuple shape, nb::object dtype, nb::object on,
                      kind where, bool read_only, bool is_column_major) {
  is_column_major = is_column_major && has_two_orders(shape);
  const std::uintptr_t address = core::address_of(nb::cast<memory&>(owner).start);
  return make_instance<array>(array_class, std::move(owner), address, std::move(shape),
                              std::move(dtype), std::move(on), where, read_only, is_column_major);
}

void bind_array(nb::module_& m) {
  using namespace nb::literals;
  nb::class_<array> arrays{m, "ArrayBase", nb::is_weak_referenceable{}};
  arrays
      .def("__init__",
           [](array* /*self*/, const nb::args& /*any*/, const nb::kwargs& /*others*/) {
             throw nb::type_error(
                 "make an Array with cistern.empty, full, to_device or from_dlpack");
           })
      .def_static("_derive_as", [](nb::handle subclass) { array_class = subclass.inc_ref(); })
      .def("_view",
           [](const array& self, const nb::tuple& shape, std::size_t offset,
              std::string_view order) {
             return make_instance<array>(array_class, self.owner, self.address + offset, shape,
                                         self.dtype, self.on, self.where, self.read_only,
                                         names_column_major(order) && has_two_orders(shape));
           })
      .def_ro("shape", &array::shape)
      .def_ro("dtype", &array::dtype)
      .def_ro("queue", &array::on)
      .def_ro("address", &array::address)
      .def_prop_ro("kind", [](const array& self) { return to_string(self.where); })
      .def_prop_ro("order", [](const array& self) { return self.is_column_major ? "F" : "C"; })
      .def_ro("_memory", &array::owner)
      .def_ro("_read_only", &array::read_only);
  bind_dlpack(m, arrays);

  m.def("array_over", [](nb::object owner, nb::tuple shape, nb::object dtype, nb::object on,
                         kind where, bool read_only) {
    return make_array(std::move(owner), std::move(shape), std::move(dtype), std::move(on), where,
                      read_only, false);
  });
  m.def("empty", empty, "shape"_a, "dtype"_a.none() = "float64", "queue"_a = nb::none(),
        nb::kw_only(), "kind"_a = "device", "order"_a = "C", "label"_a = "",
        "An uninitialised array. The label names it in findings, traces and errors.");
}

}  // namespace cistern::python
