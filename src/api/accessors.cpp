// <cistern/accessors.hpp>
#include <cistern/accessors.hpp>

#include "runtime/graphs.hpp"
#include "runtime/process.hpp"
#include "runtime/queue_state.hpp"

namespace cistern::detail {

sycl::event submit_over(queue_ref q, std::size_t count, std::size_t other_count,
                        const command_group& commands) {
  if (count != other_count) throw_unequal(count, other_count);
  require_unforked();
  sycl::queue& on = q.impl().for_submitting();
  return call_sycl("submit a command group", [&] {
    if (count == 0) {
      return backend::is_recording_graph(on) ? backend::submit_timestamp(on, {}) : sycl::event{};
    }
    sycl::event done = submit_or_explain(on, [&] { return on.submit(commands); });
    backend::flush();
    return done;
  });
}

sycl::event complete_over(queue_ref q, std::size_t count, std::size_t other_count,
                          const command_group& commands) {
  queue_state& state = q.impl();
  require_unforked();
  require_not_recording(state.queue, "wait for this copy");
  sycl::event done = submit_over(q, count, other_count, commands);
  call_sycl("wait for a copy", [&] { done.wait(); });
  state.timeline->report_errors();
  return done;
}

}  // namespace cistern::detail
