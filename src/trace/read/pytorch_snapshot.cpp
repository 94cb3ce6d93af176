// Memory snapshots, from torch.cuda.memory._dump_snapshot() and its XPU twin.
//
// "segments" has the blocks at the end, and "device_traces" the latest events of each device. That
// history may start late, so the blocks that were live at its start are worked out from both.
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "trace/read/formats.hpp"
#include "trace/read/pickle.hpp"

namespace cistern::core {
namespace {

using object = pickle::object;

class snapshot_reader {
public:
  snapshot_reader(input& file, assembler& events) : file_{file}, events_{events}, data_{file} {}

  void read() {
    const object segments = data_.at(data_.root(), "segments");
    const object traces = data_.at(data_.root(), "device_traces");
    if (segments == pickle::none && traces == pickle::none)
      file_.fail(
          fmt::format("this pickle has neither segments nor device_traces. {}", accepted_formats));

    std::map<std::size_t, device_data> devices;
    for (std::size_t i = 0; i < list(traces).size(); ++i) {
      if (const auto history = list(list(traces)[i]); !history.empty())
        devices[i].history = history;
    }
    for (const object segment : list(segments))
      devices[number(segment, "device", 0)].segments.push_back(segment);
    for (const auto& [index, d] : devices) {
      name_ = fmt::format("gpu:{}", index);
      if (d.history.empty())
        events_.remark(
            fmt::format("The snapshot has no history for {}, only the blocks at its end; see "
                        "_record_memory_history().",
                        name_));
      add_earlier_blocks(d);
      play(d);
    }
  }

private:
  struct device_data {
    std::span<const object> history;
    std::vector<object> segments;
  };

  // A list takes a byte of the file for each item, unless it is used more than once.
  std::span<const object> list(object o) const { return data_.items(o); }
  void count_item() {
    events_.count_event();
    if (++items_ > file_.position()) file_.fail("the snapshot uses the same lists over and over");
  }

  [[nodiscard]] std::size_t number(object o, const char* key,
                                   std::optional<std::size_t> otherwise = {}) const {
    if (const auto value = data_.integer(data_.at(o, key))) return static_cast<std::size_t>(*value);
    if (otherwise) return *otherwise;
    file_.fail(fmt::format("an entry of the snapshot has no whole number for \"{}\"", key));
  }

  [[nodiscard]] std::string_view text(object o, const char* key) const {
    return data_.text(data_.at(o, key)).substr(0, 512);
  }

  static bool is_free(std::string_view action) {
    return action == "free_requested" || action == "free";
  }

  // Frames come innermost first. The place is the first in the user's own Python, if there is any.
  [[nodiscard]] trace_site site_of(object entry) const {
    constexpr std::size_t looked_at = 256;
    constexpr std::size_t shown = 16;
    const auto all = list(data_.at(entry, "frames"));
    const auto frames = all.first(std::min(all.size(), looked_at));
    const auto rank = [&](object frame) {
      const std::string_view file = text(frame, "filename");
      return !file.ends_with(".py") && !file.starts_with('<')
                 ? 2
                 : int{file.find("-packages/") != std::string_view::npos};
    };
    const auto place_of = [&](object frame) {
      return fmt::format("{}:{}", file_name(text(frame, "filename")), number(frame, "line", 0));
    };
    const auto best = std::ranges::min_element(frames, {}, rank);
    if (best == frames.end()) return {};
    trace_site site{.label = std::string{text(*best, "name")}, .place = place_of(*best)};
    std::size_t lines = 0;
    for (const object frame : frames) {
      if ((rank(frame) < 2 || rank(*best) == 2) && lines++ < shown)
        site.stack += fmt::format("{} {}\n", place_of(frame), text(frame, "name"));
    }
    return site;
  }

  [[nodiscard]] log_entry entry_for(object e, address start, std::size_t bytes,
                                    std::size_t stream) const {
    return {.device = name_,
            .stream = stream_id{stream},
            .start = start,
            .bytes = bytes,
            .site = [this, e] { return site_of(e); }};
  }

  void add_earlier_blocks(const device_data& d) {
    std::unordered_set<address> seen;
    for (const object e : d.history) {
      count_item();
      const std::string_view action = text(e, "action");
      if ((action == "alloc" || is_free(action)) && seen.insert(number(e, "addr")).second &&
          is_free(action))
        events_.allocate_over(
            entry_for(pickle::none, number(e, "addr"), number(e, "size"), number(e, "stream", 0)));
    }
    for (const object segment : d.segments) {
      address next = number(segment, "address", 0);
      for (const object block : list(data_.at(segment, "blocks"))) {
        count_item();
        const address start = number(block, "address", next);
        next = start + number(block, "size");
        if (text(block, "state") != "active_allocated" || seen.contains(start)) continue;
        events_.allocate_over(entry_for(block, start, number(block, "requested_size", next - start),
                                        number(segment, "stream", 0)));
      }
    }
  }

  // By how much an event changes what PyTorch has reserved, modulo 2^64.
  [[nodiscard]] std::size_t growth_in(object e) const {
    const std::string_view action = text(e, "action");
    if (action == "segment_alloc" || action == "segment_map") return number(e, "size");
    return action == "segment_free" || action == "segment_unmap" ? 0 - number(e, "size") : 0;
  }

  void play(const device_data& d) {
    std::size_t reserved = 0;
    for (const object segment : d.segments) reserved += number(segment, "total_size", 0);
    for (const object e : d.history) reserved -= growth_in(e);
    const bool knows_reserved = !d.segments.empty();

    std::unordered_map<address, std::pair<std::size_t, std::size_t>> pending;  // stream and size
    std::map<std::size_t, std::size_t> pending_by_stream;
    for (const object e : d.history) {
      reserved += growth_in(e);
      const std::string_view action = text(e, "action");
      const std::size_t stream = number(e, "stream", 0);
      log_entry entry = entry_for(e, number(e, "addr", 0), number(e, "size", 0), stream);
      if (const std::size_t now = number(e, "time_us", 0)) {
        entry.time = [&, now] {
          return fmt::format("{:.3f} ms", static_cast<double>(saturating_sub(
                                              now, number(d.history.front(), "time_us", 0))) /
                                              1000);
        };
      }
      if (action == "alloc") {
        entry.bytes = number(e, "size");
        events_.allocate_over(entry);
      } else if (is_free(action)) {
        events_.free(entry);
        if (action != "free" && pending.try_emplace(entry.start, stream, entry.bytes).second)
          pending_by_stream[stream] += entry.bytes;
      } else if (const auto done =
                     action == "free_completed" ? pending.find(entry.start) : pending.end();
                 done != pending.end()) {
        std::size_t& left = pending_by_stream[done->second.first];
        left -= done->second.second;
        if (left == 0) pending_by_stream.erase(done->second.first);
        pending.erase(done);
      } else if (action == "oom") {
        allocator_state held{reserved};
        for (const auto [s, bytes] : pending_by_stream)
          held.pending_bytes[stream_id{s}.name()] = bytes;
        events_.note_failure(entry, knows_reserved ? std::optional{held} : std::nullopt);
      }
    }
  }

  input& file_;
  assembler& events_;
  const pickle data_;
  std::string name_;
  std::uint64_t items_ = 0;
};

}  // namespace

void read_snapshot(input& file, assembler& events) { snapshot_reader{file, events}.read(); }

}  // namespace cistern::core
