#include "pool/holdings.hpp"

namespace cistern::core {
namespace {

std::shared_ptr<budget> given_or(const std::shared_ptr<budget>& given, std::size_t limit) {
  return given ? given : std::make_shared<budget>(limit);
}

}  // namespace

holdings::holdings(std::shared_ptr<memory_source> from, const pool_settings& options)
    : source{std::move(from)},
      settings{options},
      bounds{budget{settings.budget}, given_or(settings.device_budget, unlimited),
             given_or(settings.capacity, source->capacity()), settings.most_allowance},
      units{settings.virtual_backing
                ? make_virtual_backing(*source, bounds)
                : make_slab_backing(*source, bounds,
                                    {shares_slabs(), shares_slabs() ? settings.lead_in : 0})},
      heaps{shares_slabs() ? settings.small_below : 0} {
  update_rules();
}

std::size_t holdings::live_bytes() {
  std::size_t bytes = 0;
  const std::lock_guard lock{heaps};
  for (const queue_heap* h : heaps.all()) bytes += h->live_bytes();
  return bytes;
}

void holdings::raise_ceiling(queue_heap& h) {
  const std::lock_guard lock{heaps};
  if (heaps.raise_ceiling(h)) update_rules();
}

void holdings::reset_peaks() {
  units->reset_peak();
  const std::lock_guard lock{heaps};
  heaps.reset_peak();
}

// Memory that was reserved ahead is there to be cut up.
void holdings::update_rules() {
  const bool reserved_ahead = floor != 0;
  heaps.rules.tolerance.set(reserved_ahead ? unlimited : units->tolerance(heaps.peak_live()));
  heaps.rules.small_may_use_large.set(reserved_ahead);
  heaps.rules.keeps_sizes_apart.set(units->keeps_sizes_apart(heaps.peak_live()));
}

}  // namespace cistern::core
