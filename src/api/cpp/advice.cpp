#include "api/cpp/advice.hpp"

#include "api/cpp/events.hpp"
#include "engine/memory/blocks.hpp"

namespace cistern {
namespace {

sycl::event submit_advice(sycl::queue on, core::range memory, int number, const event_list& after) {
  return on_sycl::call_sycl("give advice", [&] {
    return on.mem_advise(core::pointer_to(memory.start), memory.size, number, after);
  });
}

}  // namespace

void detail::pass_advice(queue_ref q, untyped::region memory, advice hint, bool holds) {
  const std::optional<int> number = advice_number(hint, holds);
  const std::optional<int> opposite = advice_number(hint, !holds);
  if (!number || !opposite) return;
  const sycl::queue on = q.handle().sycl_queue();
  event_list given{submit_advice(on, {core::address_of(memory.start), memory.bytes}, *number, {})};

  const auto block = holds ? engine::lookup(memory.start) : std::nullopt;
  if (!block) return;
  if (q.impl().stream->is_recording()) given.clear();  // nothing outside a graph can follow it
  const auto withdraw = [on, whole = block->memory, undo = *opposite, given] {
    return marker_of({submit_advice(on, whole, undo, given)});
  };
  block->pool->advised.add(block->memory.start, q.impl().home->device, hint, withdraw);
}

}  // namespace cistern
