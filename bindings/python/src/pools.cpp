// The default pools, check mode and recording.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <cistern/cistern.hpp>

#include "bindings.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

nb::dict statistics_of(const queue& q, kind memory) {
  statistics s;
  spill_statistics spills;
  {
    const without_gil waits;
    const pool p = default_pool(q, memory);
    s = p.stats();
    spills = p.spill_stats();
  }
  nb::dict all;
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::uint64_t>>{
           {"live_bytes", s.live_bytes},
           {"live_blocks", s.live_blocks},
           {"reserved_bytes", s.reserved_bytes},
           {"pending_bytes", s.pending_bytes},
           {"largest_free_bytes", s.largest_free_bytes},
           {"peak_live_bytes", s.peak_live_bytes},
           {"peak_reserved_bytes", s.peak_reserved_bytes},
           {"allocations", s.allocations},
           {"driver_calls", s.driver_calls()},
           {"spilled_bytes", spills.spilled_bytes},
           {"spill_host_bytes", spills.host_bytes},
           {"spills", spills.spills},
           {"bytes_copied_out", spills.bytes_copied_out},
           {"bytes_copied_in", spills.bytes_copied_in}})
    all[name] = value;
  return all;
}

void replace_pool(const queue& q, kind memory, std::optional<bool> is_virtual,
                  std::optional<bool> check) {
  pool_options options{.check = check};
  if (is_virtual) options.backing = *is_virtual ? backing::virtual_memory : backing::slabs;
  set_default_pool(pool{q, memory, options});
}

}  // namespace

void bind_pools(nb::module_& m) {
  const releases_gil waits;
  m.def("statistics", statistics_of);
  m.def("replace_pool", replace_pool, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
        waits);
  m.def(
      "set_budget", [](const device& on, const std::string& limit) { on.set_budget(limit); },
      waits);
  m.def(
      "trim",
      [](const queue& q, kind memory, std::size_t keep) {
        return default_pool(q, memory).trim(keep);
      },
      waits);
  m.def(
      "suspend",
      [](const queue& q) {
        synchronize(
            q.get_device());  // other libraries use blocks on streams that they never declare
        default_pool(q).suspend();
      },
      waits);
  m.def(
      "resume", [](const queue& q) { collecting_garbage([&] { default_pool(q).resume(); }); },
      waits);
  m.def(
      "set_spill_limit",
      [](const queue& q, const std::string& limit) { default_pool(q).set_spill_limit(limit); },
      waits);
  m.def("check_memory", check_memory, waits);
  m.def("start_recording", [](const nb::bytes& path) {
    const std::string name{path.c_str(), path.size()};
    const without_gil opens;
    start_recording(name);
  });
  m.def("stop_recording", stop_recording, waits);

  nb::class_<graph_memory>{
      m, "GraphMemory",
      "Owns the blocks that a queue allocates or frees while it records a SYCL graph."}
      .def(
          "__init__", [](graph_memory* self, const queue& q) { new (self) graph_memory{q}; },
          nb::arg("queue"), waits)
      .def(
          "add", [](const graph_memory& self, const queue& q) { self.add(q); }, nb::arg("queue"),
          waits);
}

}  // namespace cistern::python
