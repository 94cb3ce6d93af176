// What the stand-in Level Zero driver offers to tests beyond Intel's interface.
//
// It has two cards. STAND_IN_CARD names their model, such as "Arc A770", and STAND_IN_RELEASE the
// driver's, such as "25.18"; devices/simulated/level_zero_rules.hpp has both. As on the real one,
// each tile is a device unless ZE_FLAT_DEVICE_HIERARCHY is COMPOSITE.
#pragma once

#include <atomic>
#include <cstddef>

struct stand_in_controls {
  // ---- For a test to set
  std::atomic<std::size_t> held_by_other_processes;  // on each device
  std::atomic<bool> reports_nothing_free;

  // ---- For a test to read: what the real driver does in silence
  std::atomic<std::size_t> paged_bytes;     // now, on all devices
  std::atomic<std::size_t> mirrored_bytes;  // in the host's memory
  std::atomic<std::size_t> largest_pinned_allocation;
};

extern "C" [[gnu::visibility("default")]] stand_in_controls stand_in_level_zero;
