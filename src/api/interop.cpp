// <cistern/interop.hpp>, <cistern/ipc.hpp> and <cistern/graph_memory.hpp>
#include <cistern/graph_memory.hpp>
#include <cistern/interop.hpp>
#include <cistern/ipc.hpp>

#include "graph/graph_state.hpp"
#include "ipc/sharing.hpp"

namespace cistern {

queue adopt_stream(const device& on, void* stream, std::function<void()> on_release) {
  return queue{detail::queue_state::over_stream(on.impl().home(), stream, std::move(on_release))};
}

void* native_stream(queue_ref q) {
  detail::require_unforked();
  detail::queue_state& state = q.impl();
  if (!state.order->in_order()) throw invalid_argument{"only an in-order queue has one stream"};
  void* const stream = detail::call_sycl(
      "get a native stream", [&] { return detail::backend::stream_of(state.for_submitting()); });
  state.timeline->expect_native_work();
  return stream;
}

exported_block::exported_block(queue_ref q, const void* start) {
  detail::require_unforked();
  state_ = detail::make_fork_safe<detail::export_state>(q.impl(), start);
}

const ipc_handle& exported_block::handle() const noexcept { return state_->handle(); }

imported_block::imported_block(queue_ref q, std::span<const std::byte> handle) {
  detail::require_unforked();
  state_ = detail::make_fork_safe<detail::import_state>(q.impl(), handle);
}

void* imported_block::data() const noexcept { return state_->data(); }
std::size_t imported_block::size() const noexcept { return state_->size(); }

graph_memory::graph_memory(queue_ref q) {
  detail::require_unforked();
  state_ = detail::make_fork_safe<detail::graph_state>(q.impl());
  add(q);
}

void graph_memory::add(queue_ref q) const {
  detail::require_unforked();
  state_->add(q.impl());
}

}  // namespace cistern
