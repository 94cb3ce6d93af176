#include "ipc/sharing.hpp"

#include <unistd.h>

#include "backend/backend.hpp"

namespace cistern::detail {
namespace {

std::array<char, 48> identity_of(const device_state& device) {
  std::array<char, 48> name{};
  (device.info.backend + backend::uuid(device.device)).copy(name.data(), name.size());
  return name;
}

}  // namespace

export_state::export_state(queue_state& q, const void* start)
    : queue_{q.shared_from_this()}, pool_{pool_state::holding(start)} {
  if (!pool_) throw invalid_pointer{fmt::format("cannot export {}: no pool holds it", start)};
  pool_->require_reachable_from(q);
  block_ = pool_->require_live(start);
  if (pool_->memory != kind::device || pool_->backing() != backing::slabs)
    throw unsupported{"only device memory in slabs can be exported; see CISTERN_BACKING"};
  pool_->end_finished_exports();

  core::shared_block shared{.driver_handle = {},
                            .offset = 0,
                            .bytes = block_.end() - core::address_of(start),
                            .device = identity_of(pool_->device)};
  shared.offset = backend::export_allocation(q.queue, start, shared.driver_handle);
  pool_->users_of(q, block_.start).wait();
  lease_ = std::make_shared<core::export_lease>(shared);
  pool_->blocks().retain(block_.start);
}

export_state::~export_state() {
  try {
    pool_->end_export_when([lease = lease_] { return lease->end(); }, queue_, block_.start);
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

import_state::import_state(queue_state& q, std::span<const std::byte> handle)
    : queue_{q.shared_from_this()}, lease_{handle} {
  if (lease_.exporter() == getpid())
    throw invalid_argument{"this handle is the process's own; use the block's pointer"};
  if (lease_.block().device != identity_of(q.home->device))
    throw invalid_argument{"this handle is of another device than " + q.home->device.info.resource};
  allocation_ = static_cast<std::byte*>(
      backend::import_allocation(q.queue, lease_.block().driver_handle, lease_.exporter()));
}

import_state::~import_state() {
  try {
    if (exiting) return;
    queue_->order->wait(queue_->order->now());
    backend::close_import(queue_->queue, allocation_);
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

}  // namespace cistern::detail
