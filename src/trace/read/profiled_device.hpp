#pragma once

#include <unordered_map>
#include <vector>

#include "trace/read/assembler.hpp"

namespace cistern::core {

// One device of a profile. Each memory event gives the allocator's total, which also counts blocks
// from before the profile and from threads that were not profiled. This makes blocks of the
// difference, so that the trace's live bytes are the file's.
class profiled_device {
public:
  // `blank` has the device and its kind of memory.
  profiled_device(assembler& events, log_entry blank, std::optional<std::size_t> total_at_start);

  // Call this for each event in turn, then begin(), and then the others for each event again.
  void foresee(address start, std::size_t freed_bytes);
  void begin();

  // `total` is that after the event.
  void allocate(const log_entry& e, std::optional<std::size_t> total);
  void free(const log_entry& e, std::optional<std::size_t> total);
  void match(std::optional<std::size_t> total, const char* label = "(missing from the profile)");

private:
  void add_block(address start, std::size_t bytes, const char* label, bool has_address);
  void end_block(address start);
  bool forget(address start);

  assembler& events_;
  const log_entry blank_;
  const std::optional<std::size_t> total_at_start_;
  std::unordered_map<address, std::size_t> known_;  // live blocks that have events
  std::size_t known_bytes_ = 0;
  std::vector<std::pair<std::size_t, const char*>> others_;  // size and label, oldest first
  std::size_t other_bytes_ = 0;
};

}  // namespace cistern::core
