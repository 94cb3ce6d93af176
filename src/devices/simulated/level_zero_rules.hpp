// What Intel's Level Zero driver does, as its source and its users' reports have it. The
// `level-zero` profile and the stand-in driver of the tests both follow this table. What Cistern
// does about it is in pool/driver_rules.hpp.
//
// Files, releases and bare numbers are of intel/compute-runtime. Releases 25.05 to 26.31 were read.
#pragma once

#include <array>
#include <compare>
#include <string_view>

#include "devices/simulated/driver.hpp"

namespace cistern::simulated::level_zero {

struct release {
  unsigned year;
  unsigned week;
  auto operator<=>(const release&) const = default;
};

inline constexpr release oldest{25, 5};
inline constexpr release newest{26, 31};

// ---- In every release

// The most that Unified Runtime's first adapter lets an allocation ask for (its usm.cpp).
inline constexpr std::size_t alignment = 64 * core::KiB;
// The page of virtual memory depends on the size (selectAlignmentAndHeap, drm_memory_manager.cpp).
inline constexpr std::size_t small_page = 64 * core::KiB;
inline constexpr std::size_t large_page = 2 * core::MiB;
// Only the size of one allocation is checked, and never their sum (checkMemSizeLimit, context.cpp).
inline constexpr bool overcommits = true;
// Device memory lies in the upper half of the address space (gfx_partition.cpp).
inline constexpr bool has_high_addresses = true;

// ---- From a release on

// A free may put the memory in a cache and return at once (api_specific_config_l0.cpp). Before, it
// waits for the commands that use it (freeGraphicsMemory, memory_manager.cpp).
inline constexpr release frees_without_waiting{25, 27};
// On Xe2 and later, an IPC handle names its process, and the importer's driver fetches the file
// descriptor from there (getMemHandlePtr, context_imp_drm.cpp). Before, the importer must put a
// descriptor of its own in the handle.
inline constexpr release fetches_descriptors{26, 9};
// It takes a descriptor that has been changed as the importer's own (getDataFromIpcHandle).
inline constexpr release notices_changed_descriptors{26, 18};
// It refuses to map physical memory twice (mapVirtualMem, context.cpp). Before, it agrees, and adds
// the two addresses up (mapPhysicalDeviceMemoryToVirtualMemory, drm_memory_manager.cpp).
inline constexpr release refuses_second_mappings{26, 27};

// ---- On some cards, in any release

enum class free_memory : std::uint8_t { right, always_all, unknown };

struct card {
  std::string_view name;
  std::uint32_t device_id;
  std::uint32_t ip_version;
  std::size_t memory;  // of one tile
  std::size_t reported_largest;
  std::size_t true_largest = reported_largest;
  unsigned tiles = 1;
  free_memory reports = free_memory::right;
  // It offers access to its peers, and copies between them arrive damaged (942).
  bool corrupts_peer_copies = false;
  // Memory that is made resident on a peer takes as much of the host's (980; intel/llvm 22873).
  bool mirrors_in_host_memory = false;

  [[nodiscard]] constexpr bool is_xe2() const { return ip_version >= 0x0500'0000; }
};

// One allocation is limited to 4 GiB (llama.cpp 17566), and all memory seems free (750).
inline constexpr card arc_a770{.name = "Arc A770",
                               .device_id = 0x56a0,
                               .ip_version = 0x030d'c008,
                               .memory = 16 * core::GiB,
                               .reported_largest = 4 * core::GiB,
                               .reports = free_memory::always_all};
// One allocation fails from about 19 GiB, far below the limit that it reports (998).
inline constexpr card arc_b70{.name = "Arc Pro B70",
                              .device_id = 0xe223,
                              .ip_version = 0x0500'8000,
                              .memory = 32 * core::GiB,
                              .reported_largest = 30 * core::GiB,
                              .true_largest = 19 * core::GiB,
                              .corrupts_peer_copies = true,
                              .mirrors_in_host_memory = true};
// It does not say how much is free (intel/torch-xpu-ops 1352).
inline constexpr card arc_140v{.name = "Arc 140V",
                               .device_id = 0x64a0,
                               .ip_version = 0x0501'0004,
                               .memory = 16 * core::GiB,
                               .reported_largest = 4 * core::GiB,
                               .reports = free_memory::unknown};
inline constexpr card max_1550{.name = "Max 1550",
                               .device_id = 0x0bd5,
                               .ip_version = 0x030f'0007,
                               .memory = 64 * core::GiB,
                               .reported_largest = 60 * core::GiB,
                               .tiles = 2};

inline constexpr std::array cards{arc_a770, arc_b70, arc_140v, max_1550};

inline core::driver_profile profile_of(const card& model) {
  return {.backend = "level_zero",
          .overcommits = overcommits,
          .reported_largest = model.reported_largest,
          .true_largest = model.true_largest,
          .alignment = alignment,
          .has_high_addresses = has_high_addresses,
          .maps_twice = false,
          .reported_page = small_page,
          .large_page = large_page};
}

}  // namespace cistern::simulated::level_zero
