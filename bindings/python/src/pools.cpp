// A device's memory as a whole, check mode, recording, scopes and graphs.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "engine/memory/graph_state.hpp"
#include "framework_pools.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

struct graph_memory {
  std::shared_ptr<engine::graph_state> state;
};

engine::device_memory& memory_of(const queue& q) { return q->home->device.memory; }

// The build reads the lists of fields from <cistern/statistics.h>.
#define CISTERN_FIELD(name) all[#name] = figures.name;

nb::dict statistics_of(const queue& q, kind memory) {
  const auto [blocks, spills] = [&] {
    const without_gil waits;
    return std::pair{memory_of(q).stats(memory),
                     memory == kind::device ? memory_of(q).spill_stats() : spill_statistics{}};
  }();
  nb::dict all;
  [&](const statistics& figures) { CISTERN_STATISTICS }(blocks);
  [&](const spill_statistics& figures) { CISTERN_SPILL_STATISTICS }(spills);
  return all;
}

nb::dict statistics_of_scope(const engine::scope_state& scope, kind memory) {
  const scope_statistics figures = [&] {
    const without_gil waits;
    return scope.stats(memory);
  }();
  nb::dict all;
  CISTERN_SCOPE_STATISTICS
  return all;
}

#undef CISTERN_FIELD

void replace_pool(const queue& q, kind memory, std::optional<bool> is_virtual,
                  std::optional<bool> check) {
  pool_options options{.check = check};
  if (is_virtual) options.backing = *is_virtual ? backing::virtual_memory : backing::slabs;
  q->home->replace_default_pool(engine::resource::create(*q->home, memory, options));
}

using tag_list = std::vector<std::string>;

// Without tags, all of the device's pools.
void suspend(const queue& q, const std::optional<tag_list>& tags, const tag_list& to_discard) {
  device_state& on = q->home->device;
  const auto kept = framework_pools::get().tagged(on, tags.value_or(tag_list{}));
  const auto discarded = framework_pools::get().tagged(on, to_discard);
  engine::resource& usual = q->home->default_pool(kind::device);
  if (!tags) usual.sleep.require_possible();
  synchronize(on);  // other libraries use blocks on streams that they never declare
  for (engine::resource* pool : discarded) pool->sleep.suspend(engine::contents::discarded);
  for (engine::resource* pool : kept) pool->sleep.suspend();
  if (!tags) on.memory.suspend(usual);
}

void resume(const queue& q, const std::optional<tag_list>& tags, bool keep_host_copy) {
  std::vector<engine::resource*> pools =
      framework_pools::get().tagged(q->home->device, tags.value_or(tag_list{}));
  const auto all = memory_of(q).resources(kind::device);
  if (!tags) std::ranges::transform(all, std::back_inserter(pools), [](auto& p) { return &*p; });
  for (engine::resource* pool : pools) {
    collecting_garbage([&] { pool->sleep.resume(); });
    if (!keep_host_copy) pool->sleep.trim_host_copy();
  }
}

}  // namespace

void bind_pools(nb::module_& m) {
  const releases_gil waits;
  m.def("statistics", statistics_of);
  m.def("reset_peaks", [](const queue& q) { memory_of(q).reset_peaks(); }, waits);
  m.def("replace_pool", replace_pool, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
        waits);
  m.def(
      "set_budget", [](const device& on, const std::string& limit) { on->set_budget(limit); },
      waits);
  m.def(
      "trim",
      [](const queue& q, kind memory, std::size_t keep) { return memory_of(q).trim(memory, keep); },
      waits);
  m.def("suspend", suspend, nb::arg(), nb::arg().none(), nb::arg(), waits);
  m.def("resume", resume, nb::arg(), nb::arg().none(), nb::arg(), waits);
  m.def(
      "set_spill_limit",
      [](const queue& q, const std::string& limit) {
        q->home->default_pool(kind::device).set_spill_limit(limit);
      },
      waits);
  m.def("check_memory", [] { return process::get().check_memory(); }, waits);
  m.def("start_recording", [](const nb::bytes& path) {
    const std::string name{path.c_str(), path.size()};
    const without_gil opens;
    process::get().trace.start(name);
  });
  m.def("stop_recording", [] { process::get().trace.stop(); }, waits);

  nb::class_<engine::scope_state>{m, "OpenScope"}
      .def(nb::init<const std::string&>(), waits)
      .def("close", &engine::scope_state::close, waits)
      .def("statistics", statistics_of_scope);

  nb::class_<graph_memory>{
      m, "GraphMemory", "Owns the blocks that a queue allocates or frees while it records a graph."}
      .def(
          "__init__",
          [](graph_memory* self, const queue& q) {
            new (self) graph_memory{engine::graph_state::create(*q)};
          },
          nb::arg("queue"), waits)
      .def(
          "add", [](const graph_memory& self, const queue& q) { self.state->add(*q); },
          nb::arg("queue"), waits);
}

}  // namespace cistern::python
