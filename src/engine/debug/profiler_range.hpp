#pragma once

#include <cstdint>

namespace cistern::engine {

// Shows its own lifetime as a range of the domain "Cistern", in an attached profiler that reads
// NVTX or ITT. It does nothing for an interface that the build did not find. Ranges need not nest.
class profiler_range {
public:
  // NVTX shows `bytes` beside the name, unless they are 0.
  explicit profiler_range(const char* name, std::uint64_t bytes = 0);
  profiler_range(const profiler_range&) = delete;
  profiler_range& operator=(const profiler_range&) = delete;
  ~profiler_range();

private:
  [[maybe_unused]] std::uint64_t nvtx_range_ = 0;
  [[maybe_unused]] bool has_itt_task_ = false;
};

}  // namespace cistern::engine
