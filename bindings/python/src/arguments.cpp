#include "arguments.hpp"

#include <nanobind/stl/string_view.h>

#include <unordered_map>

#include "base/options.hpp"

namespace cistern::python {
namespace {

// Under the GIL, and never destroyed.
struct remembered {
  // By the identity of a name, a class or a dtype, which is kept alive.
  std::unordered_map<PyObject*, std::pair<nb::object, element_type>> types;
  std::string device_variable;
  device_state* automatic_device = nullptr;
  nb::object default_queue;
};

remembered& memo() {
  static auto* const only = new remembered;
  return *only;
}

// Selecting takes microseconds, and depends on nothing else that may change.
device_state& automatic_device() {
  const char* const value = std::getenv(core::options::device.variable);
  const std::string_view variable = value != nullptr ? value : "";
  if (memo().automatic_device == nullptr || memo().device_variable != variable) {
    device_state* const chosen = [] {
      const without_gil waits;
      device_state& on = process::get().open("auto");
      on.default_queue();
      return &on;
    }();
    memo().automatic_device = chosen;
    memo().device_variable = variable;
  }
  return *memo().automatic_device;
}

}  // namespace

element_type element_type_of(nb::handle dtype_like) {
  if (const auto known = memo().types.find(dtype_like.ptr()); known != memo().types.end())
    return known->second.second;

  const nb::object numpy_dtype = nb::module_::import_("numpy").attr("dtype");
  const nb::object dtype = numpy_dtype(dtype_like);
  const element_type result{dtype, nb::cast<std::size_t>(dtype.attr("itemsize"))};
  if (nb::cast<bool>(dtype.attr("hasobject")) || result.size == 0 ||
      nb::cast<int>(dtype.attr("ndim")) != 0 || !nb::cast<bool>(dtype.attr("isnative")))
    raise(PyExc_TypeError, "elements of type {} are not plain bytes of this machine", dtype);

  constexpr std::size_t most_remembered = 256;
  if (memo().types.size() == most_remembered) std::exchange(memo().types, {});
  if (nb::isinstance<nb::str>(dtype_like) || dtype_like.is_type() || dtype_like.is(dtype))
    memo().types.try_emplace(dtype_like.ptr(), nb::borrow(dtype_like), result);
  return result;
}

checked_shape shape_of(nb::handle shape_like, std::size_t element_size) {
  constexpr std::size_t most_extents = 64;  // NumPy's limit
  const bool is_one =
      PyLong_CheckExact(shape_like.ptr()) != 0 ||
      (!nb::isinstance<nb::tuple>(shape_like) && !nb::hasattr(shape_like, "__iter__"));
  const nb::tuple given = is_one ? nb::make_tuple(shape_like) : nb::tuple{shape_like};
  if (given.size() > most_extents)
    raise(PyExc_ValueError, "a shape has at most {} extents, not {}", most_extents, given.size());

  const auto extents = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(given.size())));
  std::size_t bytes = element_size;  // without the extents that are 0
  bool is_empty = false;
  for (Py_ssize_t axis = 0; const nb::handle one : given) {
    PyObject* const index = PyNumber_Index(one.ptr());
    if (index == nullptr) throw nb::python_error{};
    PyTuple_SetItem(extents.ptr(), axis++, index);
    const Py_ssize_t extent = PyNumber_AsSsize_t(index, nullptr);  // clipped, if it is huge
    if (extent < 0) raise(PyExc_ValueError, "the shape {} has a negative extent", given);
    is_empty = is_empty || extent == 0;
    if (__builtin_mul_overflow(bytes, std::max<Py_ssize_t>(extent, 1), &bytes) ||
        bytes > core::largest_request)
      raise(PyExc_ValueError, "an array of shape {} is larger than any address space", given);
  }
  return {extents, is_empty ? 0 : bytes};
}

nb::object default_queue_of(device_state& on) {
  const queue current{on.default_queue()};
  nb::object& known = memo().default_queue;
  if (!known || *nb::inst_ptr<queue>(known) != current) known = nb::cast(current);
  return known;
}

nb::object queue_of(nb::handle given) {
  if (nb::isinstance<queue>(given)) return nb::borrow(given);
  if (!given.is_none())
    raise(PyExc_TypeError, "expected a cistern.Queue, not {}", given.type().attr("__name__"));
  return default_queue_of(automatic_device());
}

kind kind_of(std::string_view name) {
  for (const kind memory : {kind::device, kind::pinned, kind::shared, kind::host}) {
    if (name == to_string(memory)) return memory;
  }
  raise(PyExc_ValueError, "{!r} is not a kind; there is device, pinned, shared and host", name);
}

void bind_arguments(nb::module_& m) {
  m.def(
      "dtype_of", [](nb::handle dtype_like) { return element_type_of(dtype_like).dtype; },
      nb::arg().none());
  m.def("shape_of", [](nb::handle shape_like, nb::handle dtype) {
    return shape_of(shape_like, element_type_of(dtype).size).extents;
  });
  m.def("queue_of", queue_of, nb::arg().none());
  m.def("kind_of", kind_of);
}

}  // namespace cistern::python
