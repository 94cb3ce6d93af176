// What tells another process that a block is still exported, and the exporter that it is still
// imported.
//
// A handle only names an anonymous file of the exporter's, and repeats a random number in it. All
// else is in the file, which is emptied when the export ends. So a handle that is stale, damaged or
// from another machine finds nothing. Importers hold a shared lock on the file.
#pragma once

#include <cistern/ipc_handle.hpp>

#include <cstdint>
#include <span>

#include "base/file_descriptor.hpp"

namespace cistern::core {

struct shared_block {
  std::array<std::byte, 64> driver_handle;  // of the driver's whole allocation
  std::uint64_t offset;
  std::uint64_t bytes;
  std::array<char, 48> device;  // its backend and UUID
};

class export_lease {
public:
  // Throws error if the process has no file to spare.
  explicit export_lease(const shared_block& block);

  [[nodiscard]] const ipc_handle& handle() const { return handle_; }

  // Makes the handle stale. True once no importer is left; it may be called again.
  [[nodiscard]] bool end() const;

private:
  file_descriptor file_;
  ipc_handle handle_{};
};

class import_lease {
public:
  // Throws invalid_argument.
  explicit import_lease(std::span<const std::byte> handle);

  [[nodiscard]] const shared_block& block() const { return block_; }
  [[nodiscard]] int exporter() const { return exporter_; }

private:
  int exporter_;
  file_descriptor file_;
  shared_block block_{};
};

}  // namespace cistern::core
