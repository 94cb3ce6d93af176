/// @file
/// Sharing device blocks between the processes of a node, on CUDA and Level Zero under DPC++.
///
/// Cistern orders no work between processes: wait for your queue before you tell the other side.
#pragma once

#include <cistern/export.h>
#include <cistern/ipc_handle.hpp>
#include <cistern/queue.hpp>

#include <memory>
#include <span>

namespace cistern {

namespace engine {
class export_state;
class import_state;
}  // namespace engine

/// Offers a block to other processes. Even if it is freed, it is not reused until this object and
/// every importer are gone. Copies share one export.
class CISTERN_API exported_block {
public:
  /// From `start` to the end of its block, which must be device memory in slabs. Waits for the
  /// block's work so far.
  /// @throws unsupported for other memory, or on another backend.
  exported_block(queue_ref q, const void* start);

  /// What another process needs to make an imported_block.
  [[nodiscard]] const ipc_handle& handle() const noexcept;

private:
  std::shared_ptr<engine::export_state> state_;
};

/// Another process's block. The last copy waits for the queue, and closes it.
class CISTERN_API imported_block {
public:
  /// @throws invalid_argument for a handle that is stale, damaged, this process's own, or of
  /// another device.
  imported_block(queue_ref q, std::span<const std::byte> handle);

  [[nodiscard]] void* data() const noexcept;        ///< The exported memory, in this process.
  [[nodiscard]] std::size_t size() const noexcept;  ///< In bytes.

private:
  std::shared_ptr<engine::import_state> state_;
};

}  // namespace cistern
