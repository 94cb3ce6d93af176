#include <numeric>

#include "doctor/checks.hpp"
#include "engine/transfer/crossing.hpp"
#include "rig/array.hpp"
#include "rig/delay.hpp"

namespace cistern::cli {
namespace {

using word = std::uint32_t;
using engine::completion;

// The other devices of the same type and runtime, with each card once.
std::vector<device_info> peers_of(const device_state& on, const engine::machine& here) {
  std::vector<device_info> peers = here.list();
  std::erase_if(peers, [&](const device_info& d) {
    return d.resource == on.info.resource || d.type != on.info.type ||
           d.backend != on.info.backend || d.runtime != on.info.runtime || !d.device_memory;
  });
  return peers;
}

// Copies on the queue `by`, and returns the route. The source's first word is written late, so a
// copy that does not wait for the source's queue misses it.
std::string_view try_copy(const queue& source, const queue& destination, const queue& by,
                          std::size_t count, completion done) {
  static word round = 0;  // so that what an earlier copy left behind is wrong
  std::vector<word> values(count);
  std::iota(values.begin(), values.end(), 2 * ++round);
  const array<word> from{source, count};
  const array<word> to{destination, count};
  copy(*source, part_of(values, count), from);
  rig::of(*source).launch(*source, delay(*source, std::chrono::milliseconds{5}, from.data()));

  const bool is_direct = engine::crossing{*by, {*by, from}, {*by, to}, done}.is_direct();
  const std::string_view route = is_direct ? "directly" : "through the host";
  engine::copy(*by, {from, to}, nullptr, done);
  destination->follow(*by);
  const std::vector<word> arrived = to.to_vector();
  values.front() = from.get(0);
  if (arrived == values) return route;
  throw operation_failed{fmt::format(
      "a copy of {} from {} to {}, {}, arrived changed{}", core::format_size(count * sizeof(word)),
      source->home->device.info.resource, destination->home->device.info.resource, route,
      is_direct ? "; set CISTERN_PEER_ACCESS=off" : "")};
}

// The largest goes round the relay's ring more than once.
std::string check_one_way(const queue& source, const queue& destination) {
  try_copy(source, destination, source, KiB + 1, completion::host_ends);
  try_copy(source, destination, source, MiB + 3, completion::later);
  return std::string{try_copy(source, destination, destination, 10 * MiB + 5, completion::later)};
}

}  // namespace

check_result check_peer_copies(device_state& on) {
  engine::process& all = engine::process::get();
  const engine::machine& here = all.hardware.listing(on.api);
  std::string routes;
  for (const device_info& peer : peers_of(on, here)) {
    const queue ours = make_queue(on);
    const queue theirs = make_queue(all.open(here, peer.resource, std::nullopt));
    const std::string there = check_one_way(ours, theirs);
    const std::string back = check_one_way(theirs, ours);
    routes += fmt::format("{}to {} {}, and back {}", routes.empty() ? "" : "; ", peer.resource,
                          there, back);
    theirs->home->trim();
  }
  if (routes.empty()) return {false, "there is no other device of its kind"};
  return {true, routes};
}

}  // namespace cistern::cli
