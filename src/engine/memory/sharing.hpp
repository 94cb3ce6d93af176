// What is behind an exported_block and an imported_block.
#pragma once

#include "engine/memory/lease.hpp"
#include "engine/memory/resource.hpp"

namespace cistern::engine {

class export_state {
public:
  export_state(queue_state& q, const void* start);
  export_state(const export_state&) = delete;
  export_state& operator=(const export_state&) = delete;
  ~export_state();

  [[nodiscard]] const ipc_handle& handle() const { return lease_->handle(); }

private:
  const std::shared_ptr<resource> pool_;
  core::range block_;
  std::shared_ptr<core::export_lease> lease_;
};

class import_state {
public:
  import_state(queue_state& q, std::span<const std::byte> handle);
  import_state(const import_state&) = delete;
  import_state& operator=(const import_state&) = delete;
  ~import_state();

  [[nodiscard]] void* data() const { return core::pointer_to(allocation_ + lease_.block().offset); }
  [[nodiscard]] std::size_t size() const { return lease_.block().bytes; }

private:
  const std::shared_ptr<queue_state> queue_;
  const core::import_lease lease_;
  core::address allocation_ = 0;
};

}  // namespace cistern::engine
