// The transfers of <cistern/untyped.hpp>, and <cistern/pageable.hpp>
#include <cistern/pageable.hpp>
#include <cistern/transfer.hpp>

#include "backend/backend.hpp"
#include "runtime/process.hpp"
#include "transfer/kernels.hpp"
#include "transfer/settings.hpp"
#include "transfer/transfer.hpp"

namespace cistern {
namespace {

auto run_transfer(const char* purpose, auto steps) {
  detail::require_unforked();
  return detail::call_sycl(purpose, steps);
}

}  // namespace

event untyped::copy(queue_ref q, const piece& p, const event_list& after, completion done) {
  return run_transfer("copy", [&] { return transfer::copy(q.impl(), p, after, done); });
}

event untyped::copy(queue_ref q, const box_piece& p, const event_list& after, completion done) {
  return run_transfer("copy a box", [&] { return transfer::copy_box(q.impl(), p, after, done); });
}

event untyped::copy(queue_ref q, std::span<const piece> pieces, const event_list& after) {
  return run_transfer("copy a batch",
                      [&] { return transfer::copy_batch(q.impl(), pieces, after); });
}

std::future<void> untyped::copy_in_background(queue_ref q, std::vector<piece> pieces,
                                              const event_list& after) {
  return run_transfer("start a copy", [&] {
    return transfer::copy_in_background(q.impl(), std::move(pieces), after);
  });
}

event untyped::fill(queue_ref q, region to, std::span<const std::byte> value,
                    const event_list& after) {
  if (value.empty() || to.bytes % value.size() != 0) {
    throw invalid_argument{
        fmt::format("cannot fill {} bytes with values of {} bytes", to.bytes, value.size())};
  }
  return run_transfer("fill", [&] { return transfer::fill(q.impl(), to, value, after); });
}

event untyped::prefetch(queue_ref q, region memory, const event_list& after) {
  return run_transfer("prefetch", [&] { return transfer::prefetch(q.impl(), memory, after); });
}

transfer_options get_transfer_options() { return transfer::settings(); }
void set_transfer_options(const transfer_options& options) { transfer::replace_settings(options); }

background_copy::~background_copy() {
  try {
    if (!detail::forked) wait();
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

const void* scoped_pin::pin(queue_ref q, untyped::region memory) {
  return run_transfer("pin memory", [&] { return transfer::pin(q.impl(), memory); });
}

scoped_pin::~scoped_pin() {
  try {
    if (start_ != nullptr && !detail::forked) transfer::unpin(*queue_.impl(), start_);
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

bool scoped_pin::is_pinned() const {
  return detail::process::get().pins.pinned_part_of({core::address_of(start_), 1}).size != 0;
}

bool has_kernels(const device& on) { return transfer::kernels_for(on.impl()) != nullptr; }

void detail::add_kernels(const kernel_set& set) {
  process::get().kernel_sets.with([&](auto& sets) { sets.push_back(&set); });
}

void detail::remove_kernels(const kernel_set& set) noexcept {
  if (!forked) process::get().kernel_sets.with([&](auto& sets) { std::erase(sets, &set); });
}

}  // namespace cistern
