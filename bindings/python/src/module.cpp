// The extension module: errors, devices and queues.
#include <cistern/version.h>
#include <nanobind/operators.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "array.hpp"
#include "bindings.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

using namespace nb::literals;

// Later ones are tried first.
void bind_errors(nb::module_& m) {
  const nb::exception<error> base{m, "Error", PyExc_RuntimeError};
  const auto also = [&](PyObject* usual) { return nb::make_tuple(base, nb::handle{usual}); };
  const nb::exception<invalid_argument> argument{m, "InvalidArgument", also(PyExc_ValueError)};
  const nb::exception<out_of_range> range{m, "OutOfRange", also(PyExc_ValueError)};
  const nb::exception<out_of_memory> shortage{m, "OutOfMemory", also(PyExc_MemoryError)};
  const nb::exception<device_not_found> absent{m, "DeviceNotFound", base};
  const nb::exception<unsupported> impossible{m, "Unsupported", base};
  const nb::exception<pool_suspended> asleep{m, "PoolSuspended", base};
  // A path need not be valid UTF-8.
  const nb::exception<file_error> file{m, "FileError", also(PyExc_OSError)};
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const file_error& failure) {
          PyErr_SetObject(static_cast<PyObject*>(type),
                          nb::steal(PyUnicode_DecodeFSDefault(failure.what())).ptr());
        }
      },
      file.ptr());
}

void bind_device(nb::module_& m) {
  const auto info = [](auto member) {
    return [member](const device& d) { return d->info.*member; };
  };
  nb::class_<device>{m, "Device",
                     "A device, chosen by a string such as 'auto', 'gpu:1' or 'cuda:rank'."}
      .def(
          "__init__",
          [](device* self, const std::string& resource) {
            new (self) device{&process::get().open(resource)};
          },
          "resource"_a = "auto", releases_gil{})
      .def_prop_ro("resource", info(&device_info::resource))
      .def_prop_ro("name", info(&device_info::name))
      .def_prop_ro("type", info(&device_info::type))
      .def_prop_ro("backend", info(&device_info::backend))
      .def_prop_ro("runtime", info(&device_info::runtime))
      .def_prop_ro("total_bytes", info(&device_info::memory_bytes))
      .def_prop_ro("has_virtual_memory", info(&device_info::virtual_memory))
      .def_prop_ro(
          "free_bytes", [](const device& d) { return d->free_bytes(); }, releases_gil{})
      .def_prop_ro(
          "default_queue", [](const device& d) { return queue{d->default_queue()}; },
          releases_gil{})

      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](const device& d) { return std::hash<const void*>{}(d.state); })
      .def("__repr__",
           [](const device& d) { return nb::str{"Device({!r})"}.format(d->info.resource); });

  m.def(
      "device_resources",
      [] {
        std::vector<std::string> resources;
        for (const device_info& d : process::get().hardware.all().list()) {
          if (d.device_memory) resources.push_back(d.resource);
        }
        return resources;
      },
      releases_gil{});
  m.def("cuda_device", [](int ordinal) { return device{&cuda_device(ordinal)}; }, releases_gil{});
}

queue queue_over(std::uintptr_t stream, const device& on, nb::object owner) {
  const std::function<void()> drop = keep_alive(std::move(owner));
  try {
    const without_gil waits;
    return {queue_state::over_native(on->home(), pointer_at(stream), drop)};
  } catch (...) {
    drop();
    throw;
  }
}

void bind_queue(nb::module_& m) {
  nb::class_<queue>{m, "Queue", "An in-order queue. Arrays are used and freed in its order."}
      .def(
          "__init__",
          [](queue* self, const std::string& resource) {
            new (self) queue{queue_state::create(process::get().open(resource).home(), {})};
          },
          "device"_a = "auto", releases_gil{})
      .def(
          "__init__",
          [](queue* self, const device& on) {
            new (self) queue{queue_state::create(on->home(), {})};
          },
          "device"_a, releases_gil{})
      .def_static(
          "from_stream", queue_over, "stream"_a, "device"_a, "owner"_a = nb::none(),
          "A queue in the order of a native stream. `owner` is kept for as long as that is needed.")
      .def_prop_ro("device", [](const queue& q) { return device{&q->home->device}; })
      .def_prop_ro(
          "stream", [](const queue& q) { return reinterpret_cast<std::uintptr_t>(q->native()); },
          releases_gil{})
      .def_prop_ro(
          "sycl_queue",
          [](const queue& q) { return reinterpret_cast<std::uintptr_t>(q->sycl_queue()); },
          "The address of a sycl::queue that lives as long as this object.")
      .def(
          "wait", [](const queue& q) { q->synchronize(); }, releases_gil{})
      .def(
          "wait_for", [](const queue& q, const queue& other) { q->follow(*other); }, "other"_a,
          releases_gil{})
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](const queue& q) { return std::hash<const void*>{}(q.state.get()); })
      .def("_get_capsule", [](const queue& q) {  // dpctl's protocol
        void* const original = q->sycl_queue();
        static core::platform* const sycl_platform = &process::get().hardware.sycl();
        return nb::capsule{sycl_platform->copy_queue(original), "SyclQueueRef",
                           [](void* kept) noexcept { sycl_platform->delete_queue(kept); }};
      });
}

}  // namespace
}  // namespace cistern::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, m) {
  using namespace cistern::python;
  using cistern::kind;
  nb::set_leak_warnings(false);  // frameworks keep blocks to the very end
  m.attr("version") = nb::str{"{}.{}.{}"}.format(CISTERN_VERSION_MAJOR, CISTERN_VERSION_MINOR,
                                                 CISTERN_VERSION_PATCH);
  nb::enum_<kind>{m, "Kind"}
      .value("device", kind::device)
      .value("pinned", kind::pinned)
      .value("shared", kind::shared)
      .value("host", kind::host);
  cistern::engine::device_state::share_contexts_with_frameworks();
  bind_interpreter(m);
  bind_errors(m);
  bind_device(m);
  bind_queue(m);
  bind_arguments(m);
  bind_memory(m);
  bind_array(m);
  bind_pools(m);
  bind_frameworks(m);
}
