#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "trace/builder.hpp"
#include "trace/read/input.hpp"

namespace cistern::core {

struct stream_id {
  std::uint64_t number = 0;
  std::string thread{};  // if each thread has its own stream of this number

  [[nodiscard]] std::string name() const;
  auto operator<=>(const stream_id&) const = default;
};

// One allocation, free or failure, as any format gives it.
struct log_entry {
  std::string_view device{};  // empty if unknown
  std::optional<stream_id> stream{};
  kind memory = kind::device;
  address start = 0;
  bool has_address = true;  // if not, `start` merely names the block
  std::size_t bytes = 0;    // of a free, 0 if unknown
  std::size_t alignment = granule;

  // Called only where needed.
  std::function<trace_site()> site{};
  std::function<std::string()> time{};
};

// Matches frees with allocations, and makes a trace for each device. It applies the filters and the
// limits that all formats share.
class assembler {
public:
  assembler(const input& file, const read_options& options) : file_{file}, options_{options} {}

  [[nodiscard]] bool wants_details() const { return options_.details; }

  // Call for every event in the file, kept or not.
  void count_event();

  // False, with nothing done, if a block at that address is still live.
  [[nodiscard]] bool allocate(const log_entry& e);

  // For logs that may lack a free: a block that is still live there ends first.
  void allocate_over(const log_entry& e);

  // Returns the block's size, if it is kept.
  std::optional<std::size_t> free(const log_entry& e);

  void note_failure(const log_entry& e, std::optional<allocator_state> recorded = {});
  void note_spill(const log_entry& e);
  // `bytes_copied` is a running count.
  void begin_scope(const std::string& name, std::uint64_t bytes_copied);
  void end_scope(const std::string& name, std::uint64_t bytes_copied);
  std::uint32_t add_frame(trace_frame frame);  // returns its number
  void remark(std::string sentence) { remarks_.push_back(std::move(sentence)); }

  recording finish() &&;

private:
  static constexpr std::uint32_t left_out = UINT32_MAX;

  struct device_events {
    bool is_wanted = false;
    trace_builder builder;
    std::unordered_multimap<address, std::uint32_t> live;  // empty blocks may share an address
    std::map<stream_id, std::uint16_t> streams;
  };

  struct open_scope {
    std::uint64_t depth = 0;
    std::uint64_t bytes_copied_before = 0;
  };

  void close_span(const std::string& name, const open_scope& scope);
  device_events& device_of(const log_entry& e);
  std::uint16_t stream_of(device_events& d, const log_entry& e);
  [[nodiscard]] bool keeps(const device_events& d, const log_entry& e);
  [[nodiscard]] trace_site site_of(const log_entry& e) const;

  const input& file_;
  const read_options& options_;
  std::map<std::string, device_events, std::less<>> devices_;
  std::set<std::string> other_streams_;  // some of those that the filter left out
  bool stream_was_found_ = false;
  std::vector<std::string> remarks_;
  std::vector<trace_frame> frames_;
  std::uint64_t events_ = 0;
  std::uint64_t missing_frees_ = 0;
  std::map<std::string, scope_totals> scopes_;
  std::map<std::string, open_scope> open_scopes_;
  std::uint64_t bytes_copied_ = 0;  // as the latest scope's row gave it
  std::uint64_t unmatched_ends_ = 0;
};

}  // namespace cistern::core
