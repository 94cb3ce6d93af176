// <cistern/device.hpp>
#include <cistern/device.hpp>

#include "base/text.hpp"
#include "runtime/device_state.hpp"
#include "runtime/machine.hpp"
#include "runtime/process.hpp"

namespace cistern {
namespace {

detail::device_state* open_device(std::string_view resource, std::optional<std::size_t> rank) {
  const auto& here = detail::process::get().hardware();
  const core::choice chosen = core::select_device(resource, here.candidates, rank);
  return &detail::process::get().open(here.devices[chosen.index], chosen.by_rank);
}

}  // namespace

device::device() : device{"auto"} {}
device::device(std::string_view resource) : state_{open_device(resource, std::nullopt)} {}
device::device(std::string_view resource, std::size_t local_rank)
    : state_{open_device(resource, local_rank)} {}
device::device(const sycl::device& chosen) : state_{&detail::process::get().open(chosen)} {}

sycl::device device::best_by(const std::function<int(const sycl::device&)>& score) {
  const auto& here = detail::process::get().hardware();
  const sycl::device* best = nullptr;
  int best_score = -1;
  for (const sycl::device& d : here.devices) {
    if (const int s = score(d); s > best_score) {
      best = &d;
      best_score = s;
    }
  }
  if (best == nullptr) core::fail_selection("the selector accepts no device", here.candidates);
  return *best;
}

const sycl::device& device::sycl_device() const noexcept { return state_->device; }
const device_info& device::info() const noexcept { return state_->info; }
sycl::context device::sycl_context() const { return state_->home()->context; }
queue device::default_queue() const { return queue{state_->default_queue()}; }
std::size_t device::budget_bytes() const noexcept { return state_->budget->limit(); }

std::optional<std::size_t> device::free_bytes() const {
  detail::require_unforked();
  if (state_->is_cpu) return std::min(detail::backend::free_host_memory(), info().memory_bytes);
  return detail::backend::free_memory(state_->device);
}

void device::set_default_queue(queue_ref replacement) const {
  state_->set_default_queue(replacement.handle().impl());
}

void device::set_budget(const budget& limit) const {
  detail::require_unforked();
  core::budget& shared = *state_->budget;
  shared.set_limit(state_->resolve(limit, kind::device));
  for (const auto& holder : shared.holders.alive()) {
    if (shared.room() == 0) holder->trim(0);
  }
}

std::vector<device_info> devices() {
  const auto& here = detail::process::get().hardware();
  std::vector<device_info> list;
  for (const auto& listed : core::list_devices(here.candidates)) {
    list.push_back(here.describe(here.devices[listed.index]));
  }
  return list;
}

std::string resource_root(std::string_view resource) {
  return std::string{core::trimmed(resource.substr(0, resource.find(':')))};
}

}  // namespace cistern
