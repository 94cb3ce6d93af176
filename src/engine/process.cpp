#include "engine/process.hpp"

#include <fstream>

#include "base/options.hpp"
#include "engine/memory/resource.hpp"

namespace cistern::engine {
namespace {

// A library's destructors run after the static destructors of everything that uses it.
[[gnu::destructor, maybe_unused]] void finish_process() {
  if (!core::forked) process::get().finish();
}

bool are_one_card(const core::device_facts& a, const core::device_facts& b) {
  return !a.uuid.empty() && a.uuid == b.uuid && a.info.type == b.info.type &&
         (a.info.backend != b.info.backend || a.info.runtime != b.info.runtime);
}

}  // namespace

process& process::get() {
  static auto* const only = new process;
  return *only;
}

device_state& process::open(const machine& among, std::string_view resource,
                            std::optional<std::size_t> rank) {
  core::choice chosen{};
  try {
    chosen = core::select_device(resource, among.candidates, rank);
  } catch (const device_not_found& failure) {
    if (among.absences.empty()) throw;
    throw device_not_found{fmt::format("{}\n{}.", failure.what(), among.absences)};
  }
  return open(*among.devices[chosen.index], chosen.by_rank);
}

device_state& process::open(std::string_view resource, std::optional<std::size_t> rank) {
  const machine& first = hardware.preferred();
  const bool is_among_first = core::can_select(resource, first.candidates, rank);
  return open(is_among_first ? first : hardware.all(), resource, rank);
}

device_state& process::open(core::device_api& d, bool by_rank) {
  const machine& here = hardware.listing(d);
  return devices_.with([&](auto& states) -> device_state& {
    device_state* twin = nullptr;
    for (device_state& state : states) {
      if (&state.api == &d) return state;
      if (are_one_card(state.facts, d.facts())) twin = &state;
    }
    if (!d.facts().info.device_memory)
      core::fail_selection(d.facts().info.name + " has no unified shared memory", here.candidates);
    return states.emplace_back(d, here, by_rank, twin);
  });
}

std::vector<device_state*> process::open_devices() {
  std::vector<device_state*> open;
  devices_.with([&](auto& states) {
    for (device_state& state : states) open.push_back(&state);
  });
  return open;
}

std::shared_ptr<context_state> process::context_for(const void* context, const void* device) {
  return context_for(
      hardware.sycl().context_of(context, open(hardware.sycl().device_of(device)).api));
}

std::shared_ptr<queue_set> process::queues_in(std::size_t address_space) {
  return queue_sets_.with([&](auto& sets) {
    std::shared_ptr<queue_set>& set = sets[address_space];
    return set ? set : set = std::make_shared<queue_set>();
  });
}

void process::drop_unused() {
  queues.forget_dropped();
  for (const auto& [space, set] : queue_sets_.copy()) set->forget_dropped();
  queues.forget_dropped();  // the groups whose last queue has just gone
  queue_sets_.with([](auto& sets) {
    std::erase_if(sets,
                  [](const auto& s) { return s.second.use_count() == 1 && s.second->empty(); });
  });
  for (device_state* state : open_devices()) state->drop_unused_contexts();
}

std::size_t process::release_pools(const void* context) {
  const std::vector<std::size_t> spaces = hardware.sycl().address_spaces_of(context);
  adopted_blocks.release(true);
  std::size_t released = 0;
  for (device_state* state : open_devices()) {
    for (const auto& home : state->contexts()) {
      if (std::ranges::find(spaces, home->address_space) == spaces.end()) continue;
      queues.forget_dropped(home.get());
      released += home->trim();
    }
  }
  drop_unused();
  return released;
}

void process::report_finding(const std::string& finding) {
  core::warn("check: " + finding);
  findings_.with([&](auto& list) {
    list.push_back(finding);
    if (const std::string log = core::options::check_log.read(); !log.empty())
      std::ofstream{log, std::ios::app} << finding + '\n';
  });
}

std::vector<std::string> process::check_memory() {
  core::require_unforked();
  if (!core::exiting) {
    for (const auto& pool : pools.alive()) pool->inspect();
  }
  return findings_.with([](auto& list) { return std::exchange(list, {}); });
}

// The first allocation asks before it has made the pool that reads the environment.
bool process::wants_call_sites() {
  static const bool asked_for =
      core::options::check.read() || !core::options::record.read().empty();
  return asked_for || checking_pools != 0 || trace.is_on();
}

void process::arrange_shutdown() {
  std::call_once(arranged_, [] {
    std::atexit([] {
      if (!core::forked) get().shut_down();
    });
  });
}

// While the runtime still works. Cistern may hold the last handle to a queue for good, so the
// queue's destructor cannot be relied on to finish its work and deliver its last errors.
void process::shut_down() {
  for (device_state* state : open_devices()) state->background.wait_for_all();
  for (const auto& pool : pools.alive()) core::warn_on_failure([&] { pool->inspect(); });
  if (hardware.has_started_sycl()) hardware.sycl().finish_work_at_exit();
  for (const auto& stream : streams.alive()) {
    if (stream->errors) stream->errors->abandon();
    try {
      stream->deliver_errors();
    } catch (...) {
      core::error_log::print_uncollected(std::current_exception());
    }
  }
  core::exiting = true;
}

void process::finish() {
  for (const auto& pool : pools.alive()) pool->report_leaks();
  trace.stop_buffering();
}

}  // namespace cistern::engine
