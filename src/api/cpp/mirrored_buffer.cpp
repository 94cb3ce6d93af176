// <cistern/mirrored_buffer.hpp>
#include <cistern/mirrored_buffer.hpp>

#include "engine/memory/mirror.hpp"

namespace cistern {
namespace {

engine::mirror::access access_to(std::size_t offset, std::size_t bytes, untyped::mirror::use how) {
  using use = untyped::mirror::use;
  return {offset, offset + bytes, how != use::overwrite, how != use::read};
}

}  // namespace

untyped::mirror::mirror(const queue& home, void* host, void* device, std::size_t bytes,
                        bool has_contents)
    : state_{core::make_fork_safe<engine::mirror>(home.impl(), host, device, bytes, has_contents)} {
}

void untyped::mirror::use_on_device(queue_ref q, std::size_t offset, std::size_t bytes, use how) {
  if (bytes != 0) state_->use_on_device(q.impl(), access_to(offset, bytes, how));
}

void untyped::mirror::use_on_host(std::size_t offset, std::size_t bytes, use how) {
  if (bytes != 0) state_->use_on_host(access_to(offset, bytes, how));
}

}  // namespace cistern
