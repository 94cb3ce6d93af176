#include "devices/sycl/context.hpp"

#include "devices/sycl/platform.hpp"
#include "devices/sycl/stream.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::on_sycl {
namespace {

using sycl::usm::alloc;

constexpr std::array<alloc, 3> usm_of_kind{alloc::device, alloc::host, alloc::shared};

class usm_source final : public core::memory_source {
public:
  usm_source(const backend::place& where, const device& on, kind memory)
      : where_{where},
        kind_{memory},
        capacity_{on.facts().capacity(memory)},
        largest_{core::usable_allocation_limit(
            on.facts().info.backend,
            where.device.get_info<sycl::info::device::max_mem_alloc_size>(), capacity_)},
        own_pages_{memory == kind::device && on.card == nullptr
                       ? backend::make_virtual_memory(where)
                       : nullptr},
        pages_{on.card != nullptr ? on.card->source(memory).mappable() : own_pages_.get()} {}

  core::address allocate(std::size_t bytes, std::size_t alignment) override {
    void* start = nullptr;
    try {
      start = sycl::aligned_alloc(alignment, bytes, where_.device, where_.context,
                                  usm_of_kind[static_cast<std::size_t>(kind_)]);
    } catch (const sycl::exception&) {  // some backends throw where the specification says null
      start = nullptr;
    }
    if (start == nullptr) backend::discard_allocation_error();
    return core::address_of(start);
  }

  void release(core::range slab) override {
    call_sycl("free memory", [&] { sycl::free(core::pointer_to(slab.start), where_.context); });
  }

  [[nodiscard]] std::size_t capacity() const override { return capacity_; }
  [[nodiscard]] std::size_t largest_block() const override { return largest_; }
  [[nodiscard]] std::string description() const override { return std::string{to_string(kind_)}; }
  core::virtual_memory* mappable() override { return pages_; }

private:
  const backend::place& where_;
  const kind kind_;
  const std::size_t capacity_;
  const std::size_t largest_;
  const std::unique_ptr<core::virtual_memory> own_pages_;
  core::virtual_memory* const pages_;
};

sycl::async_handler handler_for(std::shared_ptr<core::error_log> log) {
  return [log = std::move(log)](const sycl::exception_list& errors) {
    for (const std::exception_ptr& failure : errors) {
      if (!backend::echoes_failed_allocation(failure)) log->receive(failure);
    }
  };
}

sycl::device root_of(sycl::device d) {
  while (d.get_info<sycl::info::device::partition_type_property>() !=
         sycl::info::partition_property::no_partition)
    d = d.get_info<sycl::info::device::parent_device>();
  return d;
}

}  // namespace

context::context(on_sycl::device& on, sycl::context c) : handle{std::move(c)}, device_{on} {
  call_sycl("open the device", [&] {
    for (const kind memory : {kind::device, kind::pinned, kind::shared})
      sources_[static_cast<std::size_t>(memory)] = std::make_unique<usm_source>(place_, on, memory);
  });
}

kind context::classify(const void* pointer) const {
  const alloc type =
      call_sycl("classify a pointer", [&] { return sycl::get_pointer_type(pointer, handle); });
  // The kinds are in the order of that table, and host memory comes after them.
  return static_cast<kind>(std::ranges::find(usm_of_kind, type) - usm_of_kind.begin());
}

// Workaround "corrupt peer copies" (Level Zero): the driver offers every card's memory to the
// others, in any context, and on some machines what is copied arrives damaged.
std::shared_ptr<core::context_api> context::untrusted_peer_at(const void* pointer) {
  const core::device_facts& facts = device_.facts();
  if (!facts.has_siblings || facts.info.backend != "level_zero" ||
      classify(pointer) != kind::device)
    return nullptr;
  return call_sycl("find a pointer's device", [&]() -> std::shared_ptr<core::context_api> {
    const sycl::device holder = sycl::get_pointer_device(pointer, handle);
    if (root_of(holder) == root_of(device_.handle)) return nullptr;
    auto& peer = static_cast<on_sycl::device&>(the_platform().device_of(&holder));
    return handle.get_devices().size() > 1 ? peer.in(handle) : peer.open(false);
  });
}

std::shared_ptr<core::stream> context::make_stream(const queue_options& options,
                                                   std::shared_ptr<core::error_log> errors) {
  return call_sycl("create a queue", [&] {
    const sycl::queue q{handle, device_.handle, handler_for(errors),
                        backend::in_order_properties(options.profiling, options.high_priority)};
    return std::make_shared<queue_stream>(shared_from_this(), q, errors);
  });
}

std::shared_ptr<core::stream> context::wrap(void* native, std::function<void()> on_release) {
  const auto errors = std::make_shared<core::error_log>();
  // The CUDA adapter asks about the stream without entering its context.
  std::optional<on_cuda::context_scope> inside;
  if (device_.card != nullptr) inside.emplace(device_.card->context());
  auto over = call_sycl("adopt a stream", [&] {
    return std::make_shared<queue_stream>(shared_from_this(),
                                          backend::wrap_stream(place_, native, handler_for(errors)),
                                          errors, std::move(on_release));
  });
  over->has_native_work = true;
  return over;
}

bool context::pin(core::range memory) {
  if (device_.card != nullptr) return device_.card->pin(memory);
  return call_sycl("pin memory", [&] {
    return backend::pin(place_, core::pointer_to(memory.start), memory.size);
  });
}

void context::unpin(core::address start) {
  if (device_.card != nullptr) return device_.card->unpin(start);
  call_sycl("unpin memory", [&] { backend::unpin(place_, core::pointer_to(start)); });
}

std::size_t context::export_allocation(core::address inside, core::driver_handle& name) {
  if (device_.card != nullptr) return device_.card->export_allocation(inside, name);
  return backend::export_allocation(place_, core::pointer_to(inside), name);
}

core::address context::import_allocation(const core::driver_handle& name, int exporting_process) {
  if (device_.card != nullptr) return device_.card->import_allocation(name, exporting_process);
  core::require_other_process(exporting_process);
  return core::address_of(backend::import_allocation(place_, name, exporting_process));
}

void context::close_import(core::address allocation) {
  if (device_.card != nullptr) return device_.card->close_import(allocation);
  backend::close_import(place_, core::pointer_to(allocation));
}

}  // namespace cistern::on_sycl
