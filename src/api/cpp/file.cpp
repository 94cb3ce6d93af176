#include <cistern/file.hpp>

#include "engine/transfer/transfer.hpp"

namespace cistern {

void untyped::read_file(queue_ref q, const std::filesystem::path& path, region to,
                        std::uint64_t offset) {
  engine::transfer_file(q.impl(), {core::direction::upload, to, path, offset});
}

void untyped::write_file(queue_ref q, region from, const std::filesystem::path& path,
                         std::uint64_t offset) {
  engine::transfer_file(q.impl(), {core::direction::download, from, path, offset});
}

std::future<void> untyped::read_file_in_background(queue_ref q, const std::filesystem::path& path,
                                                   region to, std::uint64_t offset) {
  return engine::transfer_file_in_background(q.impl(), {core::direction::upload, to, path, offset});
}

std::future<void> untyped::write_file_in_background(queue_ref q, region from,
                                                    const std::filesystem::path& path,
                                                    std::uint64_t offset) {
  return engine::transfer_file_in_background(q.impl(),
                                             {core::direction::download, from, path, offset});
}

}  // namespace cistern
