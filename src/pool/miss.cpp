#include "pool/miss.hpp"

#include <array>

namespace cistern::core {
namespace {

bool always(const miss& /*m*/) { return true; }
bool within_limit(const miss& m) {
  return m.asked.bytes <= std::min(m.held.bounds.limit(), m.pool.largest_block);
}
bool caching(const miss& m) { return m.held.settings.caching && within_limit(m); }
bool not_caching(const miss& m) { return !m.held.settings.caching && within_limit(m); }
// Whether the request would fit if all that is not live were free and in one piece.
bool could_fit(const miss& m) {
  return within_limit(m) &&
         m.asked.bytes <= saturating_sub(m.held.bounds.limit(), m.held.live_bytes());
}
bool cache_could_fit(const miss& m) { return caching(m) && could_fit(m); }

outcome ask_owner_for_room(miss& m) {
  const bool made_room = m.help != nullptr && m.help->make_room();
  if (made_room) m.rounds_after_movement = 0;
  return outcome::start_again_if(made_room);
}

// Memory that another thread was moving could not be seen. A request that cannot be served must
// still fail while other threads keep moving memory, so the rounds are limited.
outcome look_again_if_memory_moved(miss& m) {
  constexpr int most_rounds = 64;
  return outcome::start_again_if(m.held.bounds.device->has_moved_since(m.movements) &&
                                 ++m.rounds_after_movement < most_rounds);
}

outcome ask_last_resort(miss& m) {
  m.rounds_after_movement = 0;
  return outcome::start_again_if(m.help != nullptr && m.help->last_resort());
}

struct remedy {
  outcome (*apply)(miss&);
  bool (*applies)(const miss&);
};

// Cheapest first.
constexpr std::array remedies{
    remedy{reuse_own_pending, caching},
    remedy{borrow_at_hand, caching},
    remedy{do_without_lenders, caching},
    remedy{borrow_idle_memory, caching},
    remedy{wait_for_backlog, caching},
    remedy{follow_busy_lenders, caching},
    remedy{return_freed_blocks, not_caching},
    remedy{grow, within_limit},
    // Growth was refused.
    remedy{take_from_any_heap, cache_could_fit},
    remedy{take_over_all_unused, cache_could_fit},
    remedy{release_and_grow, could_fit},
    remedy{take_from_any_class, cache_could_fit},
    // The pool can do no more by itself.
    remedy{ask_owner_for_room, within_limit},
    remedy{look_again_if_memory_moved, within_limit},
    remedy{ask_last_resort, always},
};

}  // namespace

address serve(miss m) {
  for (std::size_t next = 0; next < remedies.size();) {
    const remedy& r = remedies[next++];
    if (!r.applies(m)) continue;
    const outcome result = r.apply(m);
    if (result.block != 0) return result.block;
    if (!result.start_again) continue;
    next = 0;
    m.movements = m.held.bounds.device->movements();
  }
  return 0;
}

std::optional<segment> best_run(const miss& m, std::span<const segment> runs,
                                std::size_t tolerance) {
  std::optional<segment> best;
  for (const segment& run : runs) {
    if (!m.asked.fits(run) || (best && best->size <= run.size)) continue;
    const bool too_large = run.serves == size_class::large &&
                           saturating_sub(run.size, m.asked.span()) > tolerance &&
                           !m.held.units->units_within(run).empty();
    if (!too_large) best = run;
  }
  return best;
}

address take_best_run(const miss& m, std::span<queue_heap* const> heaps,
                      std::optional<size_class> only, std::size_t tolerance) {
  budget::transfer_guard moving{*m.held.bounds.device};
  std::optional<claim> c;
  {
    free_space unused{m.heaps, heaps, {.only = only}};
    if (const auto run = best_run(m, unused.runs(), tolerance))
      c = unused.take(m.asked.place_in(*run));
  }
  if (!c) return 0;
  moving.note_movement();
  return hand_out_claim(m, *c, m.asked);
}

address hand_out_claim(const miss& m, const claim& c, request r) {
  try {
    m.own.ordered() ? m.held.queues.order_after(*m.own.queue(), c.work)
                    : m.held.queues.wait(c.work);
  } catch (...) {
    m.pool.cached.put_in_common(c);
    throw;
  }
  const std::lock_guard lock{m.heaps};
  const std::lock_guard own_lock{m.own};
  m.heaps.assign(c.memory, &m.own);
  return m.own.allocate_exactly(c.memory, c.work.met() ? 0 : m.own.now(), r);
}

}  // namespace cistern::core
