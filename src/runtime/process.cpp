#include "runtime/process.hpp"

#include <pthread.h>

#include <cstdlib>
#include <fstream>

#include "backend/backend.hpp"
#include "base/options.hpp"
#include "runtime/pool_state.hpp"

namespace cistern::detail {
namespace {

// A library's destructors run after the static destructors of everything that uses it.
[[gnu::destructor, maybe_unused]] void finish_process() {
  if (!forked) process::get().finish();
}

}  // namespace

void throw_forked() {
  throw unsupported{
      "this process was forked after a device was opened, and SYCL does not survive "
      "that; fork before using Cistern, or exec in the child"};
}

process& process::get() {
  static auto* const only = new process;
  return *only;
}

const machine& process::hardware() {
  require_unforked();
  std::call_once(found_hardware_, [&] {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    if (core::options::instant_submission.read()) backend::expect_instant_submission();
    hardware_.emplace();
  });
  return *hardware_;
}

device_state& process::open(const sycl::device& d, bool by_rank) {
  const machine& here = hardware();
  return devices_.with([&](auto& states) -> device_state& {
    for (device_state& state : states) {
      if (state.device == d) return state;
    }
    if (!d.has(sycl::aspect::usm_device_allocations)) {
      core::fail_selection(here.describe(d).name + " has no unified shared memory",
                           here.candidates);
    }
    return states.emplace_back(d, here, by_rank);
  });
}

std::shared_ptr<queue_set> process::queues_in(const sycl::context& context) {
  return queue_sets_.with([&](auto& sets) {
    for (const auto& [owner, set] : sets) {
      if (owner == context) return set;
    }
    return sets.emplace_back(context, std::make_shared<queue_set>()).second;
  });
}

void process::drop_unused() {
  queues.forget_dropped();
  for (const auto& [context, set] : queue_sets_.with([](auto sets) { return sets; }))
    set->forget_dropped();
  queues.forget_dropped();  // the groups whose last queue has just gone
  queue_sets_.with([](auto& sets) {
    std::erase_if(sets,
                  [](const auto& s) { return s.second.use_count() == 1 && s.second->empty(); });
  });

  for (device_state* state : open_devices()) state->drop_unused_contexts();
}

std::size_t process::release(const sycl::context& context) {
  foreign_blocks.release(true);
  std::size_t released = 0;
  for (device_state* state : open_devices()) {
    if (const auto home = state->find_context(context)) {
      queues.forget_dropped(home.get());
      released += home->trim();
    }
  }
  drop_unused();
  return released;
}

std::vector<device_state*> process::open_devices() {
  std::vector<device_state*> open;
  devices_.with([&](auto& states) {
    for (device_state& state : states) open.push_back(&state);
  });
  return open;
}

void process::report_finding(const std::string& finding) {
  core::warn("check: " + finding);
  findings.with([&](auto& list) {
    list.push_back(finding);
    if (const std::string log = core::options::check_log.read(); !log.empty())
      std::ofstream{log, std::ios::app} << finding + '\n';
  });
}

void process::arrange_shutdown() {
  std::call_once(arranged_, [] {
    std::atexit([] {
      if (!forked) get().shut_down();
    });
  });
}

// While the runtime still works. Cistern may hold the last handle to a queue for good, so the
// queue's destructor cannot be relied on to finish its work and deliver its last errors.
void process::shut_down() {
  background.wait_for_all();
  for (const auto& pool : pools.alive()) {
    try {
      pool->top().inspect();
    } catch (const std::exception& failure) {
      core::warn(failure.what());
    }
  }
  backend::finish_work_at_exit();
  for (const auto& t : timelines.alive()) t->deliver_last_errors();
  exiting = true;
}

void process::finish() {
  for (const auto& pool : pools.alive()) pool->top().report_leaks();
  recording.with([](recording_state& r) { r.trace.stop_buffering(); });
}

}  // namespace cistern::detail
