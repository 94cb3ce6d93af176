// What torch.cuda.memory._snapshot() shows of the pool: its segments, and the events so far.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <set>

#include "forwarding.hpp"
#include "ledger.hpp"

namespace cistern::torch_plugin {

using caching::RecordContext;
using caching::TraceEntry;

// A segment is a run of adjacent blocks and unused memory. It belongs to no stream. Other
// libraries' blocks are left out, and so are the private pools, which PyTorch lists itself.
inline std::vector<caching::SegmentInfo> segments_of(ledger& tensors, DeviceIndex device) {
  std::map<std::size_t, caching::BlockInfo> pieces;
  for (const auto& [start, b] : tensors.pooled_blocks(device)) {
    caching::BlockInfo& piece = pieces[start];
    piece.size = b.size();
    piece.requested_size = b.bytes;
    piece.allocated = piece.active = true;
    piece.context_when_allocated = b.allocated_at;
  }
  std::vector<extent> unused;
  cistern_torch_list_unused(device, &unused);
  for (const extent run : unused) {
    if (!pieces.contains(run.start)) pieces[run.start].size = run.size;
  }

  std::vector<caching::SegmentInfo> segments;
  for (const auto& [start, piece] : pieces) {
    if (segments.empty() || segments.back().address + segments.back().total_size != start) {
      caching::SegmentInfo& next = segments.emplace_back();
      next.device = device;
      next.address = start;
      next.is_large = next.is_expandable = true;
    }
    caching::SegmentInfo& s = segments.back();
    s.total_size += piece.size;
    s.requested_size += piece.requested_size;
    s.active_size = s.allocated_size += piece.allocated ? piece.size : 0;
    s.blocks.push_back(piece);
  }
  return segments;
}

// PyTorch has checked the name.
inline TraceEntry::Action action_named(std::string_view name) {
  constexpr std::array in_order{"alloc",         "free_requested", "free_completed",
                                "segment_alloc", "segment_free",   "segment_map",
                                "segment_unmap", "snapshot",       "oom"};
  return static_cast<TraceEntry::Action>(std::ranges::find(in_order, name) - in_order.begin());
}

// Thread-safe.
class history {
public:
  struct settings {
    bool is_on = false;
    caching::CreateContextFn gather = nullptr;
    std::size_t most_entries = 1;
    RecordContext stacks = RecordContext::NEVER;
    std::set<TraceEntry::Action> skipped{};
  };

  history(ledger& tensors, caching::CUDAAllocator& native) : tensors_{tensors}, native_{native} {}

  void configure(const settings& wanted, bool clear) {
    const std::lock_guard lock{mutex_};
    if (clear || !wanted.is_on) devices_.clear();
    settings_ = wanted;
    is_wanted_ = wanted.is_on || !trackers_.empty();
    gather_ = wanted.gather;
    stacks_ = wanted.is_on ? wanted.stacks : RecordContext::NEVER;
  }

  void attach(caching::AllocatorTraceTracker tracker) {
    const std::lock_guard lock{mutex_};
    trackers_.push_back(std::move(tracker));
    is_wanted_ = true;
  }

  // The caller's stack, if the settings ask for that much. It may run Python.
  [[nodiscard]] std::shared_ptr<c10::GatheredContext> stack_if(RecordContext level) const {
    return stacks_.load() >= level ? gather_.load()() : nullptr;
  }

  // Call once the ledger has the block.
  void note_allocation(void* start, const block& b, std::size_t reserved_bytes) {
    if (!is_wanted_) return;
    const extent memory{reinterpret_cast<std::size_t>(start), b.bytes};
    const std::lock_guard lock{mutex_};
    record& r = devices_[b.device];
    if (std::exchange(r.reserved_bytes, reserved_bytes) != reserved_bytes ||
        !without({memory}, r.mapped).empty())
      follow_segments(b.device, segments_of(tensors_, b.device), b.allocated_at);
    add(TraceEntry::ALLOC, b.device, memory, b.stream, b.allocated_at);
  }

  // The pool does not tell when a block's other streams have finished with it.
  void note_free(void* start, const block& b) {
    if (!is_wanted_) return;
    const auto freed_at = stack_if(RecordContext::ALL);
    const std::lock_guard lock{mutex_};
    for (const auto action : {TraceEntry::FREE_REQUESTED, TraceEntry::FREE_COMPLETED}) {
      add(action, b.device, {reinterpret_cast<std::size_t>(start), b.bytes}, b.stream,
          freed_at ? freed_at : b.allocated_at);
    }
  }

  void note_failure(const block& wanted, std::size_t free_bytes) {
    if (!is_wanted_) return;
    const std::lock_guard lock{mutex_};
    add(TraceEntry::OOM, wanted.device, {free_bytes, wanted.bytes}, wanted.stream,
        wanted.allocated_at);
  }

  void note_trim(DeviceIndex device) {
    if (!is_wanted_) return;
    const auto trimmed_at = stack_if(RecordContext::ALL);
    const std::lock_guard lock{mutex_};
    follow_segments(device, segments_of(tensors_, device), trimmed_at);
  }

  // Adds a device's segments and events to the snapshot of PyTorch's own allocator.
  void complete(caching::SnapshotInfo& snapshot, DeviceIndex device) {
    const std::lock_guard lock{mutex_};
    const std::vector<caching::SegmentInfo> segments = segments_of(tensors_, device);
    snapshot.segments.insert(snapshot.segments.end(), segments.begin(), segments.end());
    if (!settings_.is_on || std::cmp_greater_equal(device, snapshot.device_traces.size())) return;

    follow_segments(device, segments);
    std::vector<TraceEntry>& events = snapshot.device_traces[static_cast<std::size_t>(device)];
    const std::deque<TraceEntry>& own = devices_[device].events;
    events.insert(events.begin(), own.begin(), own.end());
    std::ranges::stable_sort(events, {}, [](const TraceEntry& e) { return e.time_.t_; });
    if (events.size() > settings_.most_entries)
      events.erase(events.begin(), events.end() - std::ptrdiff_t(settings_.most_entries));
  }

  static inline thread_local std::vector<std::string> compile_contexts;

private:
  struct record {
    std::deque<TraceEntry> events;
    std::vector<extent> mapped;  // as the events have told it
    std::size_t reserved_bytes = 0;
  };

  // Both lists are in address order.
  static std::vector<extent> without(const std::vector<extent>& from,
                                     const std::vector<extent>& taken) {
    std::vector<extent> rest;
    for (const extent whole : from) {
      std::size_t next = whole.start;
      for (auto cut = std::ranges::upper_bound(taken, next, {}, &extent::end);
           cut != taken.end() && cut->start < whole.end(); next = cut++->end()) {
        if (cut->start > next) rest.push_back({next, cut->start - next});
      }
      if (next < whole.end()) rest.push_back({next, whole.end() - next});
    }
    return rest;
  }

  void follow_segments(DeviceIndex device, const std::vector<caching::SegmentInfo>& segments,
                       const std::shared_ptr<c10::GatheredContext>& stack = {}) {
    std::vector<extent> now;
    now.reserve(segments.size());
    for (const caching::SegmentInfo& s : segments) now.push_back({s.address, s.total_size});
    const std::vector<extent> before = std::exchange(devices_[device].mapped, now);
    for (const extent gone : without(before, now))
      add(TraceEntry::SEGMENT_UNMAP, device, gone, nullptr, stack);
    for (const extent fresh : without(now, before))
      add(TraceEntry::SEGMENT_MAP, device, fresh, nullptr, stack);
  }

  void add(TraceEntry::Action action, DeviceIndex device, extent memory, void* stream = nullptr,
           const std::shared_ptr<c10::GatheredContext>& stack = {}) {
    TraceEntry entry{action,
                     device,
                     memory.start,
                     memory.size,
                     static_cast<cudaStream_t>(stream),
                     {0, 0},
                     c10::getApproximateTime(),
                     settings_.stacks >= RecordContext::ALLOC ? stack : nullptr,
                     compile_contexts.empty() ? "N/A" : compile_contexts.back(),
                     native_.getUserMetadata()};
    for (const auto& tracker : trackers_) tracker(entry);
    if (!settings_.is_on || settings_.skipped.contains(action)) return;

    entry.time_.t_ =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
    std::deque<TraceEntry>& events = devices_[device].events;
    events.push_back(std::move(entry));
    if (events.size() > settings_.most_entries) events.pop_front();
  }

  ledger& tensors_;
  caching::CUDAAllocator& native_;
  std::atomic<bool> is_wanted_{false};
  std::atomic<caching::CreateContextFn> gather_{nullptr};
  std::atomic<RecordContext> stacks_{RecordContext::NEVER};

  std::mutex mutex_;
  settings settings_;
  std::vector<caching::AllocatorTraceTracker> trackers_;
  std::map<DeviceIndex, record> devices_;
};

}  // namespace cistern::torch_plugin
