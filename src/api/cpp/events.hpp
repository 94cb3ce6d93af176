// Between SYCL's events and the engine's markers.
#pragma once

#include <cistern/event.hpp>
#include <cistern/queue.hpp>

#include "devices/sycl/stream.hpp"
#include "engine/transfer/sequence.hpp"

namespace cistern::detail {

// Null for no events.
inline core::marker_ptr marker_of(const event_list& events) {
  return events.empty() ? nullptr : std::make_shared<on_sycl::event_marker>(events);
}

inline event event_of(const engine::submitted& commands) {
  const auto event_in = [](const core::marker_ptr& command) {
    return static_cast<const on_sycl::event_marker&>(*command).events.front();
  };
  if (!commands.first) return event{event_in(commands.last)};
  return event{event_in(commands.last), event_in(commands.first)};
}

}  // namespace cistern::detail
