#include "api/cpp/hosting.hpp"

#include "devices/sycl/kernels.hpp"
#include "devices/sycl/stream.hpp"
#include "engine/process.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::hosting {

using engine::process;

void note_queue(const sycl::queue& q, bool from_native_handle) {
  if (!from_native_handle) {
    const auto state = process::get().queues.state_of(&q);
    return process::get().queues_in(state->home->address_space)->add(state);
  }
  const auto home =
      std::static_pointer_cast<on_sycl::context>(process::get().hardware.sycl().adopt(&q).context);
  process::get()
      .queues_in(home->address_space())
      ->add_without_keeping([weak_home = std::weak_ptr{home}, weak = on_sycl::backend::weaken(q),
                             &on = home->owner()]() -> std::shared_ptr<core::stream> {
        const std::optional<sycl::queue> alive = weak();
        if (!alive) return nullptr;
        const auto known = weak_home.lock();
        auto stream = std::make_shared<on_sycl::queue_stream>(
            known ? known : on.in(alive->get_context()), *alive, nullptr);
        stream->has_native_work = true;
        return stream;
      });
}

bool has_members(const queue_group& group) {
  engine::queue_set& members = *group.as_queue().impl()->group;
  members.forget_dropped();
  return !members.empty();
}

bool is_all_in_order(const queue_group& group) {
  return std::ranges::all_of(group.as_queue().impl()->group->streams(), &core::stream::in_order);
}

pool make_pool(queue_ref q, kind memory) {
  engine::context_state& home = *q.impl().home;
  return pool{engine::resource::create(home, memory, {.backing = backing::slabs},
                                       engine::layout_for_plain_frees(home.device))};
}

pool make_pool_without_waits(queue_ref q, kind memory) {
  return pool{engine::resource::create(
      *q.impl().home, memory, {.backing = backing::slabs, .pending_limit = core::largest_request})};
}

bool has_backlog(const pool& of) {
  core::suballocator& blocks = of.impl()->blocks();
  const std::size_t limit = pool_options{}.pending_limit;
  if (blocks.held.units->reserved() <= blocks.held.live_bytes() + limit) return false;
  const auto is_behind = [&](core::queue_heap* h) {
    const std::lock_guard lock{*h};
    return h->pending_bytes() > limit;
  };
  return std::ranges::any_of(blocks.held.all_heaps(), [&](core::queue_heap* h) {
    return is_behind(h) && (blocks.cached.reclaim(*h), is_behind(h));
  });
}

std::size_t largest_freed_without_wait(const pool& of) {
  return core::largest_freed_without_wait(of.impl()->device.info.backend, of.memory_kind());
}

bool is_only_too_large(const pool& of, std::size_t bytes) {
  const core::holdings& held = of.impl()->blocks().held;
  return bytes > held.source->largest_block() && bytes <= held.bounds.room() &&
         held.bounds.device->limit() == core::unlimited;
}

std::size_t live_bytes(const pool& of) {
  engine::resource& state = *of.impl();
  return state.checks() != nullptr ? state.stats().live_bytes : state.blocks().held.live_bytes();
}

std::size_t reserved_bytes(const pool& of) { return of.impl()->blocks().held.units->reserved(); }

void free_like_driver(const pool& from, queue_ref quiet, const queue_group& group, void* pointer,
                      program_work work) {
  engine::free_plainly(*from.impl(), quiet.impl(), *group.as_queue().impl(), pointer, work);
}

bool is_unobserved(const sycl::queue& q) {
  return !q.has_property<sycl::property::queue::enable_profiling>() &&
         !on_sycl::backend::is_recording_graph(q);
}

bool fill(sycl::handler& group, const sycl::device& on, void* to, std::size_t bytes,
          std::span<const std::byte> value) {
  const detail::kernel_set* const kernels = on_sycl::kernels_for(
      static_cast<on_sycl::device&>(process::get().hardware.sycl().device_of(&on)));
  if (kernels == nullptr || value.size() > detail::widest_fill_value) return false;
  kernels->launch(group, detail::kernels::fill({static_cast<std::byte*>(to), bytes}, value));
  return true;
}

}  // namespace cistern::hosting
