// <cistern/device.hpp>
#include <cistern/device.hpp>
#include <cistern/queue.hpp>

#include "devices/sycl/context.hpp"
#include "devices/sycl/platform.hpp"
#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern {
namespace {

using engine::process;

// This runs before the static objects of any program that links the library are made.
[[gnu::constructor, maybe_unused]] void offer_devices() {
  process::get().hardware.offer_sycl(on_sycl::the_platform());
}

const sycl::device& handle_of(const core::device_api& d) {
  return static_cast<const on_sycl::device&>(d).handle;
}

engine::device_state& select(std::string_view resource, std::optional<std::size_t> rank) try {
  return process::get().open(process::get().hardware.through_sycl(), resource, rank);
} catch (const device_not_found& failure) {
  const auto& listed = process::get().hardware.through_sycl().candidates;
  if (std::ranges::count(listed, "cuda", &core::candidate::backend) != 0 ||
      on_cuda::find_cards().cards.empty())
    throw;
  throw device_not_found{failure.what() +
                         std::string{"\nThere is an NVIDIA card, but this SYCL runtime has no CUDA "
                                     "backend. C, Fortran and Python need none."}};
}

}  // namespace

device::device() : device{"auto"} {}
device::device(std::string_view resource) : state_{&select(resource, std::nullopt)} {}
device::device(std::string_view resource, std::size_t local_rank)
    : state_{&select(resource, local_rank)} {}
device::device(const sycl::device& chosen)
    : state_{&process::get().open(process::get().hardware.sycl().device_of(&chosen))} {}

sycl::device device::best_by(const std::function<int(const sycl::device&)>& score) {
  const engine::machine& here = process::get().hardware.through_sycl();
  const sycl::device* best = nullptr;
  int best_score = -1;
  for (const core::device_api* d : here.devices) {
    if (const int s = score(handle_of(*d)); s > best_score) {
      best = &handle_of(*d);
      best_score = s;
    }
  }
  if (best == nullptr) core::fail_selection("the selector accepts no device", here.candidates);
  return *best;
}

const sycl::device& device::sycl_device() const noexcept { return handle_of(state_->api); }
const device_info& device::info() const noexcept { return state_->info; }

sycl::context device::sycl_context() const {
  return static_cast<const on_sycl::context&>(state_->home()->api).handle;
}

queue device::default_queue() const { return queue{state_->default_queue()}; }

void device::set_default_queue(queue_ref replacement) const {
  state_->set_default_queue(replacement.handle().impl());
}

void device::set_budget(const budget& limit) const { state_->set_budget(limit); }
std::size_t device::budget_bytes() const noexcept { return state_->memory.budget_bytes(); }
std::optional<std::size_t> device::free_bytes() const { return state_->free_bytes(); }

statistics device::stats(kind memory) const {
  engine::require_kind(state_->info, memory);
  return state_->memory.stats(memory);
}

spill_statistics device::spill_stats() const { return state_->memory.spill_stats(); }

void device::reset_peaks() const { state_->memory.reset_peaks(); }

std::size_t device::trim(kind memory, std::size_t keep) const {
  return state_->memory.trim(memory, keep);
}

void device::suspend() const { state_->memory.suspend(state_->home()->default_pool(kind::device)); }
void device::resume() const { state_->memory.resume(); }

std::vector<device_info> devices() { return process::get().hardware.through_sycl().list(); }

std::string resource_root(std::string_view resource) {
  return std::string{core::trimmed(resource.substr(0, resource.find(':')))};
}

}  // namespace cistern
