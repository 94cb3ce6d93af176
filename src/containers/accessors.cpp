// <cistern/accessors.hpp>
#include <cistern/accessors.hpp>

#include "runtime/access.hpp"
#include "runtime/portability.hpp"
#include "runtime/process.hpp"
#include "runtime/queue_state.hpp"

sycl::event cistern::detail::complete_over(queue_ref q, std::size_t count, std::size_t other_count,
                                           const std::function<void(sycl::handler&)>& commands) {
  queue_state& state = access::state(q);
  require_unforked();
  if (portability::is_recording_graph(state.queue))
    throw unsupported{"this copy must wait, but its queue is recording a graph"};
  sycl::event done = submit_over(q, count, other_count, commands);
  call_sycl("wait for a copy", [&] { done.wait(); });
  state.timeline->report_errors();
  return done;
}
