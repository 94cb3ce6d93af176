#include "runtime/painter.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/size.hpp"
#include "runtime/error_log.hpp"
#include "runtime/portability.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

constexpr std::size_t bytes_per_copy = 4 * core::MiB;

// `call` is process_vm_readv or process_vm_writev. Both fail cleanly on what they cannot reach.
bool system_copy(auto call, std::span<unsigned char> ours, core::address theirs) {
  const iovec local{ours.data(), ours.size()};
  const iovec remote{core::pointer_to(theirs), ours.size()};
  return std::cmp_equal(call(getpid(), &local, 1, &remote, 1, 0), ours.size());
}

bool system_fill(core::range memory, unsigned char pattern) {
  std::vector<unsigned char> bytes(std::min(bytes_per_copy, memory.size), pattern);
  for (core::address next = memory.start; next < memory.end(); next += bytes.size()) {
    bytes.resize(std::min(bytes.size(), memory.end() - next));
    if (!system_copy(process_vm_writev, bytes, next)) return false;
  }
  return true;
}

// Whether the operating system and the device each see what the other writes to device memory.
bool system_reaches_memory_of(sycl::queue& q) {
  const auto release = [&](void* start) { sycl::free(start, q); };
  const std::unique_ptr<void, decltype(release)> trial{sycl::malloc_device(1, q), release};
  if (!trial) {
    portability::discard_allocation_error();
    return false;
  }
  const core::address start = core::address_of(trial.get());
  unsigned char seen = 0;
  q.memset(trial.get(), 0xA5, 1).wait();
  if (!system_copy(process_vm_readv, {&seen, 1}, start) || seen != 0xA5) return false;
  if (!system_fill({start, 1}, 0x5A)) return false;
  q.memcpy(&seen, trial.get(), 1).wait();
  return seen == 0x5A;
}

bool host_may_always_touch(const sycl::device& device, kind memory) {
  return memory == kind::shared ? portability::has_concurrent_shared_memory(device)
                                : host_accessible(memory);
}

}  // namespace

painter::painter(const sycl::context& context, const sycl::device& device, kind memory)
    : context_{context}, device_{device} {
  if (host_may_always_touch(device, memory)) return;
  const auto errors = std::make_shared<error_log>(nullptr);
  errors->abandon();
  call_sycl("start check mode", [&] {
    sycl::queue& q = queue_.emplace(context, device, error_log::handler_for(errors));
    system_can_copy_ = memory == kind::device && device.is_cpu() && system_reaches_memory_of(q);
  });
}

bool painter::is_beside(const sycl::queue& q) const {
  return q.get_device() == device_ &&
         (q.get_context() == context_ || !portability::contexts_are_separate());
}

void painter::paint(core::range memory, unsigned char pattern) {
  void* const start = core::pointer_to(memory.start);
  if (!queue_) {
    std::memset(start, pattern, memory.size);
  } else if (!system_can_copy_ || !system_fill(memory, pattern)) {
    call_sycl("paint a block", [&] { queue_->memset(start, pattern, memory.size).wait(); });
  }
}

void painter::read(core::address from, std::span<unsigned char> to) {
  const void* const start = core::pointer_to(from);
  if (!queue_) {
    std::memcpy(to.data(), start, to.size());
  } else if (!system_can_copy_ || !system_copy(process_vm_readv, to, from)) {
    call_sycl("inspect a block", [&] { queue_->memcpy(to.data(), start, to.size()).wait(); });
  }
}

std::optional<core::address> painter::first_change(core::range memory, unsigned char pattern) {
  std::vector<unsigned char> bytes(std::min(bytes_per_copy, memory.size));
  for (core::address next = memory.start; next < memory.end(); next += bytes.size()) {
    bytes.resize(std::min(bytes.size(), memory.end() - next));
    read(next, bytes);
    if (bytes[0] == pattern && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin())) continue;
    const auto changed = std::ranges::find_if(bytes, [&](auto b) { return b != pattern; });
    return next + static_cast<std::size_t>(changed - bytes.begin());
  }
  return std::nullopt;
}

}  // namespace cistern::detail
