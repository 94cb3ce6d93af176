#include "memory.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "engine/memory/sharing.hpp"
#include "engine/transfer/transfer.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

void copy_bytes(const queue& q, std::uintptr_t from, std::uintptr_t to, std::size_t bytes,
                bool waits) {
  engine::copy(*q, {{pointer_at(from), bytes}, {pointer_at(to), bytes}}, nullptr,
               waits ? engine::completion::all : engine::completion::later);
}

// To device memory. It returns when the source is reusable.
void upload_bytes(const queue& q, std::uintptr_t from, std::uintptr_t to, std::size_t bytes) {
  engine::copy(*q, {{pointer_at(from), bytes}, {pointer_at(to), bytes}}, nullptr,
               engine::completion::host_ends);
}

void fill_bytes(const queue& q, std::uintptr_t to, std::size_t bytes, const nb::bytes& value) {
  const std::span pattern{static_cast<const std::byte*>(value.data()), value.size()};
  const without_gil waits;
  engine::fill(*q, {pointer_at(to), bytes}, pattern, nullptr);
}

void discard_whole_block(std::uintptr_t address, std::size_t bytes) {
  const auto block = engine::lookup(pointer_at(address));
  if (block && bytes < block->memory.size) {
    throw invalid_argument{
        fmt::format("cannot discard {} bytes of a block of {}: the rest would be lost too; give "
                    "the part an array of its own",
                    bytes, block->memory.size)};
  }
  engine::discard_on_suspend(pointer_at(address));
}

// It keeps the owner of its memory alive.
class background_transfer {
public:
  background_transfer(std::future<void> done, nb::object owner)
      : done_{std::move(done)}, owner_{std::move(owner)} {}
  background_transfer(const background_transfer&) = delete;
  background_transfer& operator=(const background_transfer&) = delete;
  ~background_transfer() {
    if (!core::forked && !was_awaited_) core::warn_on_failure([&] { wait(); });
  }

  [[nodiscard]] bool ready() const {
    return done_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
  }
  void wait() {
    core::require_unforked();
    was_awaited_ = true;
    const without_gil waits;
    done_.get();
  }

private:
  const std::shared_future<void> done_;
  const nb::object owner_;
  bool was_awaited_ = false;
};

void bind_files(nb::module_& m) {
  struct file_transfer {
    queue on;
    engine::file_piece piece;
  };
  nb::class_<background_transfer>{m, "BackgroundTransfer",
                                  "A transfer that runs beside its queue. Dropping it waits."}
      .def("ready", &background_transfer::ready)
      .def("wait", &background_transfer::wait,
           "Blocks until it has finished, and raises what it failed with.");
  nb::class_<file_transfer>{m, "FileTransfer"}
      .def("__init__",
           [](file_transfer* self, const queue& q, std::uintptr_t address, std::size_t bytes,
              const nb::bytes& path, std::uint64_t offset, bool reads) {
             new (self) file_transfer{q,
                                      {reads ? core::direction::upload : core::direction::download,
                                       {pointer_at(address), bytes},
                                       std::string{path.c_str(), path.size()},
                                       offset}};
           })
      .def(
          "run", [](const file_transfer& self) { engine::transfer_file(*self.on, self.piece); },
          releases_gil{})
      .def("start", [](const file_transfer& self, nb::object owner) {
        std::future<void> done = [&] {
          const without_gil waits;
          return engine::transfer_file_in_background(*self.on, self.piece);
        }();
        return std::make_unique<background_transfer>(std::move(done), std::move(owner));
      });
}

void bind_spilling(nb::module_& m) {
  nb::class_<spillable>{m, "Spillable"}
      .def("__init__",
           [](spillable* self, const queue& q, std::size_t bytes, const std::string& label) {
             const allocation_options options{.label = label, .place = call_site()};
             const without_gil waits;
             new (self) spillable{engine::spillable_block::create(
                 *q, engine::pool_of(*q, kind::device), bytes, options)};
           })
      .def(
          "hold",
          [](const spillable& self, const queue& q, bool writes) {
            return std::make_unique<memory>(q, self, writes);
          },
          releases_gil{})
      .def(
          "prefetch",
          [](const spillable& self, const queue& q) {
            if (self.block) collecting_garbage([&] { self.block->prefetch(*q); });
          },
          releases_gil{})
      .def(
          "is_spilled",
          [](const spillable& self) { return self.block && self.block->is_spilled(); },
          releases_gil{});
}

void bind_sharing(nb::module_& m) {
  struct exported_block {
    std::shared_ptr<engine::export_state> state;
  };
  using imported_block = std::shared_ptr<engine::import_state>;

  nb::class_<exported_block>{m, "Export"}
      .def(
          "__init__",
          [](exported_block* self, const queue& q, std::uintptr_t address) {
            new (self)
                exported_block{core::make_fork_safe<engine::export_state>(*q, pointer_at(address))};
          },
          releases_gil{})
      .def_prop_ro("handle", [](const exported_block& self) {
        return nb::bytes{self.state->handle().data(), self.state->handle().size()};
      });
  m.def("import_block", [](const queue& q, const nb::bytes& handle) {
    const std::span bytes{static_cast<const std::byte*>(handle.data()), handle.size()};
    auto* const block = [&] {
      const without_gil waits;
      return new imported_block{core::make_fork_safe<engine::import_state>(*q, bytes)};
    }();
    const nb::capsule owner{block,
                            [](void* kept) noexcept { delete static_cast<imported_block*>(kept); }};
    return nb::make_tuple(std::make_unique<memory>(q, (*block)->data(), owner), (*block)->size());
  });
}

}  // namespace

void* allocate_block(const queue& q, std::size_t bytes, kind where,
                     const allocation_options& options) {
  return collecting_garbage(
      [&] { return engine::allocate(engine::pool_of(*q, where), *q, bytes, options); });
}

memory::memory(const queue& q, const spillable& of, bool writes)
    : on{q},
      start{of.block ? collecting_garbage([&] { return of.block->hold(*q, writes); }) : nullptr},
      held_{of.block} {}

memory::memory(const queue& q, void* first, nb::object owner)
    : on{q}, start{first}, owner_{std::move(owner)} {}

memory::~memory() {
  try {
    if (!core::forked && (owner_ || on_any_stream || is_lent_to_host || (held_ && is_shared()))) {
      const without_gil waits;
      on_any_stream |= is_lent_to_host;
      is_still_its_producers = false;
      follow_consumers();
      if (owner_) on->synchronize();
    }
  } catch (const std::exception& failure) {
    PySys_FormatStderr("cistern: %s\n", failure.what());
  }
  if (held_) {
    held_->let_go(*on);
  } else if (!owner_) {
    core::warn_on_failure([&] { engine::deallocate(*on, start); });
  }
}

void memory::hand_to_stream(std::intptr_t stream) {
  constexpr std::intptr_t no_order = -1;
  constexpr std::intptr_t per_thread = on_cuda::per_thread_stream;
  const bool is_legacy = stream == 0 || std::cmp_equal(stream, on_cuda::legacy_stream);
  if (!is_legacy || on_any_stream || is_still_its_producers) follow_consumers();
  if (is_legacy) {
    if (!default_stream_) {
      queue_state& legacy = engine::adopt_native(on->home->device, nullptr);
      if (!held_ && !owner_) engine::used_on(legacy, start);
      default_stream_ = legacy.shared_from_this();
    }
    return default_stream_->follow(*on);
  }
  on_any_stream = true;
  if (stream == per_thread) return on->synchronize();
  if (stream != no_order)
    queue_state::over_native(on->home->device.home(), pointer_at(stream), {})->follow(*on);
}

bool memory::is_ready_for_default_stream(kind where) const {
  if (!default_stream_ || on_any_stream || is_still_its_producers) return false;
  const engine::resource* const pool = on->home->existing_default_pool(where);
  return pool != nullptr && pool->find_quickly(*on, start).size != 0 && !on->group &&
         on->stream->has_finished_all();
}

void memory::follow_consumers() const {
  if (on_any_stream || is_still_its_producers) return synchronize(on->home->device);
  if (default_stream_) on->follow(*default_stream_);
}

void bind_memory(nb::module_& m) {
  nb::class_<memory>{m, "Memory"}
      .def_prop_ro("address", [](const memory& self) { return core::address_of(self.start); })
      .def_prop_ro("is_shared", &memory::is_shared)
      .def_rw("on_any_stream", &memory::on_any_stream)
      .def("follow_consumers", &memory::follow_consumers, releases_gil{});

  m.def("copy", copy_bytes, releases_gil{});
  m.def("upload", upload_bytes, releases_gil{});
  m.def("fill", fill_bytes);

  m.def(
      "require_usable",
      [](const queue& q, std::uintptr_t address) { engine::used_on(*q, pointer_at(address)); },
      releases_gil{});
  m.def("discard_on_suspend", discard_whole_block);

  bind_files(m);
  bind_spilling(m);
  bind_sharing(m);
}

}  // namespace cistern::python
