// <cistern/accessors.hpp>
#include <cistern/accessors.hpp>

#include "api/cpp/events.hpp"

namespace cistern::detail {

sycl::event submit_over(queue_ref q, std::size_t count, std::size_t other_count,
                        const command_group& commands) {
  if (count != other_count) throw_unequal(count, other_count);
  core::require_unforked();
  auto& stream = static_cast<on_sycl::queue_stream&>(*q.impl().stream);
  if (count == 0)  // in a graph, even a command that does nothing must be one that can be followed
    return stream.is_recording() ? event_of({stream.do_nothing(nullptr, true), {}}) : event{};
  sycl::event done = stream.submit_group(commands);
  stream.flush();
  return done;
}

sycl::event complete_over(queue_ref q, std::size_t count, std::size_t other_count,
                          const command_group& commands) {
  core::require_unforked();
  require_not_recording(*q.impl().stream, "wait for this copy");
  sycl::event done = submit_over(q, count, other_count, commands);
  on_sycl::event_marker{{done}}.wait();
  q.impl().report_errors();
  return done;
}

}  // namespace cistern::detail
