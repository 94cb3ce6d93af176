#include "api/hosting.hpp"

#include "api/pools.hpp"
#include "runtime/plain_free.hpp"
#include "runtime/process.hpp"
#include "transfer/kernels.hpp"

namespace cistern::hosting {

namespace backend = detail::backend;

std::string sycl_implementation() { return backend::implementation(); }

void note_queue(const sycl::queue& q, bool from_native_handle) {
  detail::require_unforked();
  detail::process& all = detail::process::get();
  if (from_native_handle) return all.queues_in(q.get_context())->add_without_keeping(q);
  const auto state = all.queues.state_of(q);
  all.queues_in(q.get_context())->add(state);
}

bool has_members(const queue_group& group) {
  detail::queue_set& members = *group.as_queue().impl()->group;
  members.forget_dropped();
  return !members.empty();
}

pool make_pool(queue_ref q, kind memory) {
  const detail::context_state& home = *q.impl().home;
  return pool{detail::make_pool(home, memory, {.backing = backing::slabs},
                                detail::can_free_parts_plainly(home.device))};
}

std::size_t live_bytes(const pool& of) { return of.impl()->top().live_bytes(); }
std::size_t reserved_bytes(const pool& of) { return of.impl()->blocks().reserved(); }

void free_like_driver(const pool& from, queue_ref quiet, const queue_group& group, void* pointer,
                      bool inside_runtime) {
  if (detail::forked) return;
  detail::free_plainly(*from.impl(), quiet.impl(), *group.as_queue().impl(), pointer,
                       inside_runtime);
}

bool is_unobserved(const sycl::queue& q) {
  return !q.has_property<sycl::property::queue::enable_profiling>() &&
         !backend::is_recording_graph(q);
}

bool fill(sycl::handler& group, const sycl::device& on, void* to, std::size_t bytes,
          std::span<const std::byte> value) {
  const detail::kernel_set* const kernels = transfer::kernels_for(detail::process::get().open(on));
  if (kernels == nullptr || value.size() > detail::kernel_set::largest_inline_value) return false;
  kernels->fill(group, static_cast<std::byte*>(to), bytes, value);
  return true;
}

}  // namespace cistern::hosting
