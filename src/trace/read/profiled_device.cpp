#include "trace/read/profiled_device.hpp"

#include <algorithm>

namespace cistern::core {
namespace {

constexpr const char* earlier_label = "(allocated before the profile)";

// Blocks with no address are named from the top of the address space down.
address name_of_other(std::size_t index) { return ~address{index}; }

}  // namespace

profiled_device::profiled_device(assembler& events, log_entry blank,
                                 std::optional<std::size_t> total_at_start)
    : events_{events}, blank_{std::move(blank)}, total_at_start_{total_at_start} {}

// A block whose first event is its free was there from the start, if the total has room for it.
void profiled_device::foresee(address start, std::size_t freed_bytes) {
  const bool is_earlier =
      freed_bytes != 0 && freed_bytes <= total_at_start_.value_or(unlimited) - known_bytes_;
  if (!known_.try_emplace(start, is_earlier ? freed_bytes : 0).second || !is_earlier) return;
  known_bytes_ += freed_bytes;
  add_block(start, freed_bytes, earlier_label, true);
}

void profiled_device::begin() {
  std::erase_if(known_, [](const auto& block) { return block.second == 0; });
  match(total_at_start_, earlier_label);
}

void profiled_device::allocate(const log_entry& e, std::optional<std::size_t> total) {
  if (forget(e.start)) end_block(e.start);  // another thread freed it
  known_bytes_ += known_[e.start] = e.bytes;
  match(total);
  events_.allocate_over(e);
}

void profiled_device::free(const log_entry& e, std::optional<std::size_t> total) {
  if (forget(e.start) || !total) events_.free(e);
  match(total);
}

void profiled_device::match(std::optional<std::size_t> total, const char* label) {
  if (!total) return;
  const std::size_t wanted = saturating_sub(*total, known_bytes_);
  for (; other_bytes_ > wanted; others_.pop_back()) {
    other_bytes_ -= others_.back().first;
    label = others_.back().second;  // what is left of it keeps its name
    end_block(name_of_other(others_.size() - 1));
  }
  // In pieces, because some drivers refuse a single block as large as a model's weights.
  const std::size_t piece = std::max(GiB, (wanted - other_bytes_) / 256);
  while (other_bytes_ < wanted) {
    const std::size_t bytes = std::min(piece, wanted - other_bytes_);
    add_block(name_of_other(others_.size()), bytes, label, false);
    others_.emplace_back(bytes, label);
    other_bytes_ += bytes;
  }
}

void profiled_device::add_block(address start, std::size_t bytes, const char* label,
                                bool has_address) {
  log_entry e = blank_;
  e.start = start;
  e.has_address = has_address;
  e.bytes = bytes;
  e.site = [label] { return trace_site{.label = label}; };
  events_.count_event();
  events_.allocate_over(e);
}

void profiled_device::end_block(address start) {
  log_entry e = blank_;
  e.start = start;
  events_.free(e);
}

bool profiled_device::forget(address start) {
  const auto block = known_.extract(start);
  if (block) known_bytes_ -= block.mapped();
  return !block.empty();
}

}  // namespace cistern::core
