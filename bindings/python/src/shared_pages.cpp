// Maps one process's virtual memory into another, for PyTorch's tensors. CUDA's IPC handles cannot
// name such memory, so each mapping under a block is passed as a file descriptor.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "../cistern/torch_plugin/package.hpp"
#include "base/finally.hpp"
#include "base/guarded.hpp"
#include "bindings.hpp"
#include "devices/cuda/device.hpp"
#include "interpreter.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

using on_cuda::as_file_descriptor;
using on_cuda::cu;
using pages = on_cuda::driver_api::pages;

struct imported_pages {
  int ordinal;
  core::range space;
  std::vector<core::range> mapped{};
};

// By the address of the block in them.
core::guarded<std::map<core::address, imported_pages>>& imports() {
  static auto* const only = new core::guarded<std::map<core::address, imported_pages>>;
  return *only;
}

// The start and size of each.
using mapping_list = std::vector<std::pair<core::address, std::size_t>>;
mapping_list mappings_under(int ordinal, core::address start, std::size_t bytes) {
  const auto block = engine::lookup(pointer_at(start));
  if (!block || !core::covers(block->memory, {start, bytes}))
    throw invalid_pointer{"the tensor that was shared has been freed"};
  mapping_list found;
  for (core::address next = start; next < start + bytes;) {
    const core::range mapping = driver_allocation_around(ordinal, pointer_at(next));
    found.emplace_back(mapping.start, mapping.size);
    next = mapping.end();
  }
  return found;
}

int export_mapping(int ordinal, core::address start) {
  static const on_cuda::entry<int*, pages, int, std::uint64_t> to_descriptor{
      "cuMemExportToShareableHandle"};
  const on_cuda::context_scope inside = enter_card(ordinal);
  pages memory = 0;
  cu().MemRetainAllocationHandle(&memory, start);
  const core::finally release{[&] { cu().MemRelease(memory); }};
  int descriptor = -1;
  to_descriptor(&descriptor, memory, as_file_descriptor, 0);
  return descriptor;
}

// Work on any stream may still use them, and the driver would not wait for it.
void unmap(const imported_pages& gone) {
  const on_cuda::context_scope inside = enter_card(gone.ordinal);
  if (!cu().CtxSynchronize.unless(on_cuda::status::deinitialized)) return;
  for (const core::range r : gone.mapped) cu().MemUnmap(r.start, r.size);
  cu().MemAddressFree(gone.space.start, gone.space.size);
}

// Each part is a descriptor and a size. Returns the address of the block, at `offset` in the first.
core::address import_mappings(int ordinal, const std::vector<std::pair<int, std::size_t>>& parts,
                              std::size_t offset) {
  static const on_cuda::entry<pages*, std::intptr_t, int> from_descriptor{
      "cuMemImportFromShareableHandle"};
  const on_cuda::context_scope inside = enter_card(ordinal);
  imported_pages made{ordinal, {}};
  for (const auto& part : parts) made.space.size += part.second;
  cu().MemAddressReserve(&made.space.start, made.space.size, 0, 0, 0);
  try {
    core::address next = made.space.start;
    for (const auto& [descriptor, size] : parts) {
      pages memory = 0;
      from_descriptor(&memory, descriptor, as_file_descriptor);
      const core::finally release{[&] { cu().MemRelease(memory); }};
      cu().MemMap(next, size, 0, memory, 0);
      made.mapped.push_back({std::exchange(next, next + size), size});
    }
    const on_cuda::page_access access{.from = {.ordinal = ordinal}};
    cu().MemSetAccess(made.space.start, made.space.size, &access, 1);
  } catch (...) {
    unmap(made);
    throw;
  }
  imports().with([&](auto& all) { all.emplace(made.space.start + offset, made); });
  return made.space.start + offset;
}

}  // namespace

void bind_shared_pages(nb::module_& m) {
  const releases_gil waits;
  m.def("mappings_under", mappings_under, waits);
  m.def("export_mapping", export_mapping, waits);
  m.def("import_mappings", import_mappings, waits);
}

}  // namespace cistern::python

void cistern::torch_plugin::cistern_torch_unmap(void* start) {
  python::unmap(python::imports().with(
      [&](auto& all) { return std::move(all.extract(core::address_of(start)).mapped()); }));
}
