#include "streams.hpp"

#include "devices/cuda/device.hpp"

namespace cistern::python {
namespace {

core::device_api* card_among(const engine::machine& some, int ordinal) {
  const auto found = std::ranges::find_if(some.devices, [&](const core::device_api* d) {
    return d->facts().info.backend == "cuda" && d->facts().ordinal == ordinal;
  });
  return found != some.devices.end() ? *found : nullptr;
}

}  // namespace

device_state& cuda_device(int ordinal) {
  thread_local device_state* latest = nullptr;
  if (latest != nullptr && latest->facts.ordinal == ordinal) return *latest;

  core::device_api* card = card_among(process::get().hardware.preferred(), ordinal);
  if (card == nullptr) card = on_cuda::find_cards().numbered(ordinal);
  if (card != nullptr) return *(latest = &process::get().open(*card));
  const auto& [cards, why_none] = on_cuda::find_cards();
  throw device_not_found{fmt::format(
      "there is no CUDA device {}: {}", ordinal,
      cards.empty() ? why_none : fmt::format("NVIDIA's driver lists {}", cards.size()))};
}

queue_state& xpu_stream(const void* sycl_queue) {
  return engine::adopt(sycl_queue, __builtin_return_address(0));
}

on_cuda::context_scope enter_card(int ordinal) {
  return on_cuda::find_cards().cards.at(static_cast<std::size_t>(ordinal))->enter();
}

core::range driver_allocation_around(int ordinal, const void* pointer) {
  const on_cuda::context_scope inside = enter_card(ordinal);
  core::range found;
  on_cuda::cu().MemGetAddressRange(&found.start, &found.size, core::address_of(pointer));
  return found;
}

void synchronize(device_state& on) {
  if (on.info.backend != "cuda") return on.home()->group()->synchronize();
  core::require_unforked();
  on_cuda::find_cards().cards.at(on.facts.ordinal)->synchronize();
}

}  // namespace cistern::python
