// The state of the stand-in driver. One lock covers all of it.
//
// Work runs only when somebody waits for it, or asks about it after it is due. A call that the real
// driver would crash on, such as one on a destroyed stream, aborts.
#pragma once

#define __CUDA_API_VERSION_INTERNAL  // declares the older versions of functions too
#include <cuda.h>

#include <chrono>
#include <map>
#include <utility>

#include "devices/simulated/device.hpp"
#include "stand_in_cuda/controls.hpp"

namespace stand_in {

namespace core = cistern::core;
namespace simulated = cistern::simulated;
using clock = std::chrono::steady_clock;

}  // namespace stand_in

// A card, and its primary context.
struct CUctx_st {
  int ordinal = 0;
  bool is_open = false;
  bool has_faulted = false;
  stand_in::simulated::gpu gpu{
      {.driver = {.capacity = 2 * stand_in::core::GiB}, .pinned_bytes = 2 * stand_in::core::GiB}};
};

struct CUgraph_st {
  cuuint64_t id;
  bool is_global;  // its capture's mode
  bool is_invalid = false;
  std::shared_ptr<const stand_in::simulated::stream::recorded_graph> commands{};
  std::vector<std::shared_ptr<void>> user_objects{};
};

struct CUstream_st {
  CUctx_st& card;
  enum class sort : std::uint8_t { legacy, blocking, non_blocking } is;
  unsigned long long id;
  stand_in::simulated::stream commands{card.gpu, true, nullptr};
  stand_in::clock::time_point due{};
  std::unique_ptr<CUgraph_st> capture{};
};

namespace stand_in {

inline constexpr int card_count = 3;
inline bool have_a_path(int one, int other) { return one != other && one + other == 1; }

// Ends the running call with that status.
inline void require(bool holds, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!holds) throw otherwise;
}

// Runs the body of a function of the driver.
CUresult call(const char* function, const std::function<void()>& body);

CUctx_st& card_at(int ordinal);
// The thread's current one, which there must be.
CUctx_st& current_card();
// The card whose device memory a pointer is in, or null.
CUctx_st* card_holding(const void* pointer);

// Runs all of a card's work, and reports a kernel's fault.
void finish_work(CUctx_st& card);
// For a call that a capture in the global mode forbids, unless this thread's mode is relaxed.
void require_safe_beside_captures();

CUstream_st& stream_named(CUstream name);
// Adds a command that takes so long, in the order that the default streams impose.
core::marker_ptr submit(CUstream name, std::function<void()> command, clock::duration time = {});

// For commands: copies between any two ends at once.
void move(core::byte_copy what);
// For commands: the bytes at a pointer, as far as they are contiguous on the host.
std::span<std::byte> bytes_at(const void* pointer, std::size_t most);

}  // namespace stand_in
