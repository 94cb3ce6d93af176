// The C interface: files.
#include "api/c/boundary.hpp"
#include "engine/transfer/transfer.hpp"

using namespace cistern;
using namespace cistern::c_api;

struct cistern_background_s {
  std::future<void> done;
};

namespace {

engine::file_piece reading(const char* path, void* to, std::size_t bytes, std::uint64_t offset) {
  return {core::direction::upload, {to, bytes}, required(path, "the path"), offset};
}

engine::file_piece writing(const void* from, std::size_t bytes, const char* path,
                           std::uint64_t offset) {
  return {core::direction::download,
          {const_cast<void*>(from), bytes},
          required(path, "the path"),
          offset};
}

}  // namespace

cistern_status cistern_read_file(cistern_queue queue, const char* path, void* to, size_t bytes,
                                 uint64_t offset) {
  return guarded([&] { engine::transfer_file(queue_of(queue), reading(path, to, bytes, offset)); });
}

cistern_status cistern_write_file(cistern_queue queue, const void* from, size_t bytes,
                                  const char* path, uint64_t offset) {
  return guarded(
      [&] { engine::transfer_file(queue_of(queue), writing(from, bytes, path, offset)); });
}

cistern_status cistern_read_file_in_background(cistern_queue queue, const char* path, void* to,
                                               size_t bytes, uint64_t offset,
                                               cistern_background* transfer) {
  return make_handle(transfer, [&] {
    return engine::transfer_file_in_background(queue_of(queue), reading(path, to, bytes, offset));
  });
}

cistern_status cistern_write_file_in_background(cistern_queue queue, const void* from, size_t bytes,
                                                const char* path, uint64_t offset,
                                                cistern_background* transfer) {
  return make_handle(transfer, [&] {
    return engine::transfer_file_in_background(queue_of(queue), writing(from, bytes, path, offset));
  });
}

cistern_status cistern_background_wait(cistern_background transfer) {
  return guarded([&] {
    core::require_unforked();
    const std::unique_ptr<cistern_background_s> ending{required(transfer, "the transfer")};
    ending->done.get();
  });
}
