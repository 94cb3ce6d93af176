#include "engine/memory/sharing.hpp"

#include "engine/device_state.hpp"

namespace cistern::engine {
namespace {

std::array<char, 48> identity_of(const device_state& device) {
  std::array<char, 48> name{};
  (device.info.backend + device.facts.uuid).copy(name.data(), name.size());
  return name;
}

}  // namespace

export_state::export_state(queue_state& q, const void* start) : pool_{resource::holding(start)} {
  core::require_unforked();
  if (!pool_) throw invalid_pointer{fmt::format("cannot export {}: no pool holds it", start)};
  pool_->require_reachable_from(q);
  block_ = pool_->require_live(start);
  if (pool_->memory != kind::device || pool_->is_virtual())
    throw unsupported{"only device memory in slabs can be exported; see CISTERN_BACKING"};
  pool_->holds.let_go_of_ended();

  core::shared_block shared{.driver_handle = {},
                            .offset = 0,
                            .bytes = block_.end() - core::address_of(start),
                            .device = identity_of(pool_->device)};
  shared.offset = q.home->api.export_allocation(core::address_of(start), shared.driver_handle);
  pool_->work_on(q, block_.start).wait();
  lease_ = std::make_shared<core::export_lease>(shared);
  pool_->holds.hold(block_.start);
}

export_state::~export_state() {
  core::warn_on_failure(
      [&] { pool_->holds.let_go_when(block_.start, [lease = lease_] { return lease->end(); }); });
}

import_state::import_state(queue_state& q, std::span<const std::byte> handle)
    : queue_{q.shared_from_this()}, lease_{handle} {
  core::require_unforked();
  if (lease_.block().device != identity_of(q.home->device))
    throw invalid_argument{"this handle is of another device than " + q.home->device.info.resource};
  allocation_ = q.home->api.import_allocation(lease_.block().driver_handle, lease_.exporter());
}

import_state::~import_state() {
  if (core::exiting) return;
  core::warn_on_failure([&] {
    queue_->order->wait(queue_->order->now());
    queue_->home->api.close_import(allocation_);
  });
}

}  // namespace cistern::engine
