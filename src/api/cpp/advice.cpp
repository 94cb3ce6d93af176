#include "api/cpp/advice.hpp"

#include "api/cpp/events.hpp"
#include "engine/memory/blocks.hpp"

namespace cistern {

void detail::pass_advice(queue_ref q, untyped::region memory, advice hint, bool holds) {
  const std::optional<int> number = advice_number(hint, holds);
  const std::optional<int> opposite = advice_number(hint, !holds);
  if (!number || !opposite) return;
  sycl::queue on = q.handle().sycl_queue();
  const sycl::event given = on_sycl::call_sycl(
      "give advice", [&] { return on.mem_advise(memory.start, memory.bytes, *number); });

  const auto block = holds ? engine::lookup(memory.start) : std::nullopt;
  if (!block) return;
  // Nothing outside a graph can follow one of its commands.
  const auto after =
      q.impl().stream->is_recording() ? std::vector<sycl::event>{} : std::vector{given};
  block->pool->advised.add(block->memory.start, q.impl().home->device, hint,
                           [on, after, whole = block->memory, undo = *opposite]() mutable {
                             return marker_of(on_sycl::call_sycl("withdraw advice", [&] {
                               return on.mem_advise(core::pointer_to(whole.start), whole.size, undo,
                                                    after);
                             }));
                           });
}

}  // namespace cistern
