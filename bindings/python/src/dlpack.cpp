// The DLPack protocol, in both directions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "array.hpp"
#include "capsules.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

using namespace nb::literals;

enum device_type : std::uint8_t {
  cpu = 1,
  cuda = 2,
  cuda_host = 3,
  cuda_managed = 13,
  one_api = 14
};
using dl_device = std::pair<int, int>;
constexpr dl_device the_host{cpu, 0};
constexpr std::uint32_t minor_version = 1;  // of DLPack 1, which added the 8-bit floats
constexpr std::intptr_t legacy_stream = on_cuda::legacy_stream;

// ---- Element types

struct known_type {
  const char* name;
  nb::dlpack::dtype element;
  nb::handle dtype{};
};

std::array<known_type, 14> known_types{{{"f4", {2, 32, 1}},
                                        {"f8", {2, 64, 1}},
                                        {"f2", {2, 16, 1}},
                                        {"i1", {0, 8, 1}},
                                        {"i2", {0, 16, 1}},
                                        {"i4", {0, 32, 1}},
                                        {"i8", {0, 64, 1}},
                                        {"u1", {1, 8, 1}},
                                        {"u2", {1, 16, 1}},
                                        {"u4", {1, 32, 1}},
                                        {"u8", {1, 64, 1}},
                                        {"c8", {5, 64, 1}},
                                        {"c16", {5, 128, 1}},
                                        {"?", {6, 8, 1}}}};

// NumPy has these from the package ml_dtypes, which is imported only for an array of one.
const std::array<known_type, 9> ml_types{{{"bfloat16", {4, 16, 1}},
                                          {"float8_e3m4", {7, 8, 1}},
                                          {"float8_e4m3", {8, 8, 1}},
                                          {"float8_e4m3b11fnuz", {9, 8, 1}},
                                          {"float8_e4m3fn", {10, 8, 1}},
                                          {"float8_e4m3fnuz", {11, 8, 1}},
                                          {"float8_e5m2", {12, 8, 1}},
                                          {"float8_e5m2fnuz", {13, 8, 1}},
                                          {"float8_e8m0fnu", {14, 8, 1}}}};

nb::dlpack::dtype element_of(nb::handle dtype) {
  auto found = std::ranges::find_if(known_types, [&](auto& t) { return t.dtype.is(dtype); });
  if (found == known_types.end())
    found = std::ranges::find_if(known_types, [&](auto& t) { return t.dtype.equal(dtype); });
  if (found != known_types.end()) return found->element;
  const nb::object name = dtype.attr("name");
  for (const known_type& type : ml_types) {
    if (name.equal(nb::str{type.name})) return type.element;
  }
  raise(PyExc_BufferError, "DLPack has no type for {}", dtype);
}

nb::object dtype_of(nb::dlpack::dtype element) {
  const auto found = std::ranges::find(known_types, element, &known_type::element);
  if (found != known_types.end()) return nb::borrow(found->dtype);
  if (const auto ml = std::ranges::find(ml_types, element, &known_type::element);
      ml != ml_types.end())
    return element_type_of(nb::module_::import_("ml_dtypes").attr(ml->name)).dtype;
  raise(PyExc_BufferError, "NumPy has no type for DLPack's code {} of {} bits, {} wide",
        element.code, element.bits, element.lanes);
}

// ---- Devices

bool is_cuda(const device_state& on) { return on.info.backend == "cuda"; }

// What an array can be offered as, first what most consumers take. The rest are zeros.
std::array<dl_device, 3> offers_of(const array& a) {
  const device_state& on = a.order()->home->device;
  if (a.where == kind::host) return {the_host};
  if (!is_cuda(on)) {
    const auto& all = process::get().hardware.through_sycl().devices;
    const dl_device own{one_api, std::ranges::find(all, &on.api) - all.begin()};
    return a.where == kind::device ? std::array<dl_device, 3>{own}
                                   : std::array<dl_device, 3>{the_host, own};
  }
  const dl_device own{cuda, on.facts.ordinal};
  if (a.where == kind::device) return {own};
  if (a.where == kind::pinned) return {the_host, {cuda_host, 0}};
  return {dl_device{cuda_managed, own.second}, own, the_host};
}

device_state& open_device(int type, int index) {
  const without_gil waits;
  process& all = process::get();
  device_state& on =
      type != one_api
          ? cuda_device(index)
          : all.open(*all.hardware.through_sycl().devices.at(static_cast<std::size_t>(index)));
  on.default_queue();
  return on;
}

// Null for the host.
device_state* device_named(dl_device name) {
  const auto [type, index] = name;
  if (type == cpu || type == cuda_host) return nullptr;
  if (type != cuda && type != cuda_managed && type != one_api)
    raise(PyExc_BufferError, "DLPack's device type {} is not one that Cistern can use", type);
  static std::pair<dl_device, device_state*> latest;  // under the GIL
  if (latest.first != name) latest = {name, &open_device(type, index)};
  return latest.second;
}

// PyTorch on XPU neither names a stream nor waits.
void follow_xpu_streams() {
  nb::module_::import_("cistern._torch_streams").attr("follow_xpu_streams_if_in_use")();
}

// ---- Exports

// Makes the contents safe for a consumer of that type to use, on `stream` if it has one.
void hand_over(const array& a, int type, nb::handle stream) {
  const bool takes_stream = type == cuda || type == cuda_managed;
  const std::intptr_t number =
      takes_stream && !stream.is_none() ? nb::cast<std::intptr_t>(stream) : legacy_stream;
  if (number < -1) raise(PyExc_ValueError, "{} is not a CUDA stream", number);
  if (type == cpu && !stream.is_none())
    raise(PyExc_ValueError, "memory on the host takes no stream");
  if (type != cuda) follow_xpu_streams();
  memory& bytes = a.bytes();
  if (type == cuda && number == legacy_stream && bytes.is_ready_for_default_stream(a.where)) return;

  const bool is_empty = std::ranges::any_of(a.shape, [](nb::handle n) { return !nb::bool_{n}; });
  const without_gil waits;
  if (!is_empty) engine::used_on(*a.order(), pointer_at(a.address));
  if (takes_stream) bytes.hand_to_stream(number);
  if (type == cuda) return;
  bytes.follow_consumers();
  a.order()->synchronize();
  if (type == one_api) bytes.on_any_stream = true;
  if ((type == cpu || type == cuda_host) && a.where != kind::host) bytes.is_lent_to_host = true;
}

nb::object export_array(nb::pointer_and_handle<array> self, nb::handle stream,
                        std::optional<std::pair<int, int>> max_version,
                        std::optional<dl_device> asked, std::optional<bool> copy) {
  const array& original = *self.p;
  const std::array<dl_device, 3> offers = offers_of(original);
  const dl_device wanted = asked.value_or(offers.front());
  const bool is_offered = wanted.first != 0 && std::ranges::find(offers, wanted) != offers.end();
  if (!is_offered && (wanted != the_host || copy == false))
    raise(PyExc_BufferError, "{!r} cannot be exported to DLPack's device {}", self.h, wanted);
  if (const auto& home = *original.order()->home;
      wanted.first == one_api && !home.device.is_known_to_frameworks(home))
    raise(PyExc_BufferError, "DLPack needs SYCL's default context, and {!r} is in another", self.h);
  nb::dlpack::dltensor tensor{.device = {wanted.first, wanted.second},
                              .dtype = element_of(original.dtype)};
  const bool is_versioned = max_version && max_version->first >= 1;
  const bool is_copied = copy == true || !is_offered;
  const bool read_only = original.read_only && !is_copied;
  if (read_only && !is_versioned)
    raise(PyExc_BufferError, "only DLPack 1.0 and later can say that an array is read-only");

  nb::object owner;
  if (is_offered) {
    const nb::object source = is_copied ? self.h.attr("copy")() : nb::borrow(self.h);
    const array& given = *nb::inst_ptr<array>(source);
    hand_over(given, wanted.first, stream);
    owner = given.owner;
    tensor.data = pointer_at(given.address);
  } else {
    owner = self.h.attr("to_numpy")();
    tensor.data = pointer_at(nb::cast<std::uintptr_t>(owner.attr("ctypes").attr("data")));
  }

  using dlpack::versioned_tensor;
  const auto capsule_with = [&](const auto& header) {
    return capsule_of(header, original.shape, original.is_column_major, std::move(owner));
  };
  if (!is_versioned) return capsule_with(dlpack::legacy_tensor{.tensor = tensor});
  const std::uint64_t flags =
      (read_only ? versioned_tensor::read_only : 0) | (is_copied ? versioned_tensor::is_copied : 0);
  return capsule_with(versioned_tensor{.minor = minor_version, .flags = flags, .tensor = tensor});
}

// ---- Imports

// Made once, since making them takes as long as the rest of an import.
struct {
  nb::handle device_method;
  nb::handle export_method;
  nb::handle stream_alone;  // tuples of keywords
  nb::handle stream_and_version;
  nb::handle version;
} words;

void make_words() {
  const auto interned = [](const char* text) -> nb::handle {
    return PyUnicode_InternFromString(text);
  };
  words = {interned("__dlpack_device__"), interned("__dlpack__"),
           nb::make_tuple(interned("stream")).release(),
           nb::make_tuple(interned("stream"), interned("max_version")).release(),
           nb::make_tuple(1, minor_version).release()};
}

// Has the producer order its work before the queue's. Frameworks are several times quicker to do
// that for the legacy stream, which they mostly work on, so the default queue goes by way of it.
nb::object capsule_from(nb::handle source, const queue& q, const device_state* on) {
  const bool takes_stream = on != nullptr && is_cuda(*on);
  const bool by_legacy = takes_stream && q.state == q->home->device.default_queue();
  nb::object stream = nb::none();
  if (takes_stream) {
    const auto own = by_legacy ? 0 : static_cast<std::intptr_t>(core::address_of(q->native()));
    stream = nb::int_{std::max(own, legacy_stream)};
  } else {
    follow_xpu_streams();
  }

  const auto call = [&](nb::handle keywords) {
    const std::array arguments{source.ptr(), stream.ptr(), words.version.ptr()};
    return nb::steal(
        PyObject_VectorcallMethod(words.export_method.ptr(), arguments.data(), 1, keywords.ptr()));
  };
  nb::object capsule = call(words.stream_and_version);
  if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError) != 0) {
    PyErr_Clear();  // the producer is from before DLPack 1.0
    capsule = call(words.stream_alone);
  }
  if (!capsule) throw nb::python_error{};
  if (by_legacy) {
    const without_gil waits;
    q->follow(engine::adopt_native(q->home->device, nullptr));
  }
  return capsule;
}

bool has_no_elements(const nb::dlpack::dltensor& tensor) {
  return std::count(tensor.shape, tensor.shape + tensor.ndim, 0) != 0;
}

// No strides mean C order.
bool is_packed(const nb::dlpack::dltensor& tensor, bool column_major) {
  if (tensor.strides == nullptr || has_no_elements(tensor)) return !column_major;
  std::int64_t stride = 1;
  for (std::int32_t n = 0; n < tensor.ndim; ++n) {
    const std::int32_t axis = column_major ? n : tensor.ndim - 1 - n;
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
    stride *= tensor.shape[axis];
  }
  return true;
}

nb::tuple extents_of(const nb::dlpack::dltensor& tensor) {
  auto shape = nb::steal<nb::tuple>(PyTuple_New(tensor.ndim));
  if (!shape.is_valid()) throw nb::python_error{};
  for (std::int32_t axis = 0; axis < tensor.ndim; ++axis)
    PyTuple_SetItem(shape.ptr(), axis, nb::int_{tensor.shape[axis]}.release().ptr());
  return shape;
}

nb::object import_array(nb::handle source, nb::handle given_queue) {
  const nb::object ask_device = nb::getattr(source, words.device_method, nb::none());
  if (ask_device.is_none())
    raise(PyExc_TypeError, "{} does not offer DLPack", source.type().attr("__name__"));
  device_state* const on = device_named(nb::cast<dl_device>(ask_device()));
  nb::object order =
      on != nullptr && given_queue.is_none() ? default_queue_of(*on) : queue_of(given_queue);
  const queue& q = *nb::inst_ptr<queue>(order);
  if (on != nullptr && &q->home->device.memory != &on->memory)
    raise(PyExc_ValueError, "the array is on {}, and the queue on {}", device{on},
          order.attr("device"));

  const nb::object capsule = capsule_from(source, q, on);
  auto given = dlpack::take_over<dlpack::versioned_tensor>(capsule);
  if (!given) given = dlpack::take_over<dlpack::legacy_tensor>(capsule);
  if (!given) raise(PyExc_TypeError, "{} gave no DLPack tensor", source.type().attr("__name__"));
  const nb::dlpack::dltensor& tensor = given->tensor;
  const bool is_column_major = !is_packed(tensor, false);
  if (is_column_major && !is_packed(tensor, true))
    raise(PyExc_BufferError,
          "only a contiguous array, in C or Fortran order, can be shared; copy it first");

  void* const start = pointer_at(core::address_of(tensor.data) + tensor.byte_offset);
  const auto pooled = engine::lookup(start);
  kind where = pooled ? pooled->pool->memory : q->home->api.classify(start);
  if (!pooled && where == kind::host && on != nullptr) {
    if (!has_no_elements(tensor))
      raise(PyExc_BufferError, "the array's memory belongs to another context than the queue");
    where = kind::device;
  }

  nb::object dtype = dtype_of(tensor.dtype);
  nb::object bytes = make_memory(q, start, std::move(given->keeper));
  nb::inst_ptr<memory>(bytes)->is_still_its_producers = on != nullptr;
  return make_array(std::move(bytes), extents_of(tensor), std::move(dtype), order, where,
                    given->read_only, is_column_major);
}

}  // namespace

void bind_dlpack(nb::module_& m, nb::class_<array>& arrays) {
  make_words();
  const nb::object numpy_dtype = nb::module_::import_("numpy").attr("dtype");
  for (known_type& type : known_types) type.dtype = numpy_dtype(type.name).release();

  arrays.def("__dlpack_device__", [](const array& self) { return offers_of(self).front(); })
      .def("__dlpack__", export_array, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("_hand_to_host", [](const array& self) { hand_over(self, cpu, nb::none()); })
      .def("_hand_to_sycl", [](const array& self) { hand_over(self, one_api, nb::none()); });
  m.def("from_dlpack", import_array, "source"_a, "queue"_a = nb::none(),
        "Another library's contiguous array, without a copy.");
}

}  // namespace cistern::python
