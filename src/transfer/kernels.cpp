#include "transfer/kernels.hpp"

#include <algorithm>

#include "runtime/process.hpp"

namespace cistern::transfer {

const kernel_set* kernels_for(const detail::device_state& device) {
  static constexpr detail::compiled_kernels<detail::backend::in_library> own;
  if (device.runs_library_kernels) return &own;
  return detail::process::get().kernel_sets.with([&](const auto& sets) {
    const auto set = std::ranges::find_if(sets, [&](auto* s) { return s->runs_on(device.device); });
    return set != sets.end() ? *set : nullptr;
  });
}

}  // namespace cistern::transfer
