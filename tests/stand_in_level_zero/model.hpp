// The state of the stand-in Level Zero driver. One lock covers all of it.
//
// Work runs only when somebody waits for it, or asks about it after it is due. A command that would
// fault on a card, such as one that touches freed memory, aborts.
#pragma once

#include <chrono>
#include <list>
#include <map>
#include <set>

#include "devices/simulated/level_zero_rules.hpp"
#include "devices/simulated/memory.hpp"
#include "devices/simulated/scheduler.hpp"
#include "stand_in_level_zero/controls.hpp"
#include "stand_in_level_zero/newer_api.hpp"
#include "support/kernels_on_host.hpp"

namespace stand_in {

namespace simulated = cistern::simulated;
namespace rules = simulated::level_zero;
using clock = std::chrono::steady_clock;
using core::address_of;
using core::pointer_to;

}  // namespace stand_in

// NOLINTBEGIN(bugprone-reserved-identifier): the specification's names

// A card or a tile. It is its own handle for the management interface too.
struct _ze_device_handle_t {
  unsigned card;
  std::optional<unsigned> tile;
  std::size_t size;
  stand_in::core::driver_profile profile;
  stand_in::simulated::device_memory memory{profile};
  std::vector<_ze_device_handle_t*> sub_devices{};
  bool is_sub_device = false;
};

// NOLINTEND(bugprone-reserved-identifier)

namespace stand_in {

using device = _ze_device_handle_t;

// What the driver calls an allocation. A mapping of virtual memory is one too.
struct allocation {
  std::size_t size;
  ze_memory_type_t type;
  device* owner;        // null for pinned memory
  core::address bytes;  // in the owner's memory, or the host's
  bool is_mirrored = false;
  int exported_file = -1;
};

struct driver_state {
  driver_state();

  const rules::card model;
  const rules::release release;
  std::mutex mutex;
  std::list<device> devices;
  std::vector<device*> listed;
  std::map<core::address, allocation> allocations;
  simulated::scheduler commands{0, 0};
};

driver_state& driver();

// Null if there is none.
std::pair<const core::address, allocation>* allocation_around(const void* pointer);
core::address allocate_on(device& owner, std::size_t bytes);
void release(core::address start);
// Call when what the devices hold has changed.
void count_paging();
void define_sharing(ze_mem_dditable_t* table);

// ---- Commands

struct operation {
  std::function<void()> body{};
  clock::duration time{};
  bool follows_all_earlier = false;
  bool precedes_all_later = false;
  ze_event_handle_t resets = nullptr;
  ze_event_handle_t signals = nullptr;
  std::vector<ze_event_handle_t> waits_for{};
};

void append(ze_command_list_handle_t list, operation what, ze_event_handle_t signal,
            std::uint32_t wait_count, const ze_event_handle_t* waits);
void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, ze_event_handle_t signal,
            std::uint32_t wait_count, const ze_event_handle_t* waits);

// ---- Defining the driver's functions

// Ends the running call with that status.
inline void require(bool holds, ze_result_t otherwise = ZE_RESULT_ERROR_INVALID_ARGUMENT) {
  if (!holds) throw otherwise;
}

ze_result_t call(const std::function<void()>& body);

// Puts a lambda without captures in a table of functions.
template <class Body, class... Parameters>
void define(ze_result_t (*&entry)(Parameters...), Body /*body*/) {
  entry = [](Parameters... given) { return call([&] { Body{}(given...); }); };
}

inline constexpr auto do_nothing = [](auto... /*given*/) {};

// Answers a call that asks for a count first, and then for that many items.
template <class Item>
void list_out(std::uint32_t* count, Item* items, std::size_t present, const auto& describe) {
  if (*count == 0 || *count > present) *count = static_cast<std::uint32_t>(present);
  for (std::uint32_t i = 0; items != nullptr && i < *count; ++i) describe(items[i], i);
}

// The structure of that type in a chain of extensions, or null.
template <class Extension = void>
Extension* find_extension(const void* chain, std::uint32_t type) {
  while (chain != nullptr && *static_cast<const std::uint32_t*>(chain) != type)
    chain = static_cast<const ze_base_desc_t*>(chain)->pNext;
  return static_cast<Extension*>(const_cast<void*>(chain));
}

// For a kind of object that has no state here. The adapters tell them apart by their handles.
template <class Object>
void make_handle(Object** made) {
  static core::address last = 0;
  *made = static_cast<Object*>(pointer_to(last += 64));
}

}  // namespace stand_in

// Begins the function with which the loader fills one table.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STAND_IN_TABLE(name, type)                                                         \
  static void fill_##name(type* table);                                                    \
  extern "C" [[gnu::visibility("default")]] ze_result_t name(ze_api_version_t /*version*/, \
                                                             type* table) {                \
    return fill_##name(table), ZE_RESULT_SUCCESS;                                          \
  }                                                                                        \
  static void fill_##name(type* table)
// NOLINTEND(bugprone-macro-parentheses)
