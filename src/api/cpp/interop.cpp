// <cistern/interop.hpp>, <cistern/ipc.hpp> and <cistern/graph_memory.hpp>
#include <cistern/graph_memory.hpp>
#include <cistern/interop.hpp>
#include <cistern/ipc.hpp>

#include "engine/device_state.hpp"
#include "engine/memory/graph_state.hpp"
#include "engine/memory/sharing.hpp"

namespace cistern {

queue adopt_stream(const device& on, void* stream, std::function<void()> on_release) {
  return queue{engine::queue_state::over_native(on.impl().home(), stream, std::move(on_release))};
}

void* native_stream(queue_ref q) { return q.impl().native(); }

exported_block::exported_block(queue_ref q, const void* start)
    : state_{core::make_fork_safe<engine::export_state>(q.impl(), start)} {}

const ipc_handle& exported_block::handle() const noexcept { return state_->handle(); }

imported_block::imported_block(queue_ref q, std::span<const std::byte> handle)
    : state_{core::make_fork_safe<engine::import_state>(q.impl(), handle)} {}

void* imported_block::data() const noexcept { return state_->data(); }
std::size_t imported_block::size() const noexcept { return state_->size(); }

graph_memory::graph_memory(queue_ref q) : state_{engine::graph_state::create(q.impl())} {}
void graph_memory::add(queue_ref q) const { state_->add(q.impl()); }

}  // namespace cistern
