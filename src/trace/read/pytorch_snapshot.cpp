// Memory snapshots, from torch.cuda.memory._dump_snapshot() and its XPU twin.
//
// "segments" has the blocks at the end, and "device_traces" the latest events of each device. That
// history may start late, so the blocks that were live at its start are worked out from both.
// What torch.cuda.memory_snapshot() returns is the list of segments alone.
#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "trace/read/formats.hpp"
#include "trace/read/pickle.hpp"
#include "trace/read/pytorch_stacks.hpp"

namespace cistern::core {
namespace {

using object = pickle::object;

class snapshot_reader {
public:
  snapshot_reader(input& file, assembler& events) : file_{file}, events_{events}, data_{file} {}

  void read() {
    const auto top = list(data_.root());
    const bool is_list = !top.empty() && data_.at(top.front(), "blocks") != pickle::none;
    const object segments = is_list ? data_.root() : data_.at(data_.root(), "segments");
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

  // A block ends at the first of these. The history may have been told to skip either sort.
  static bool is_free(std::string_view action) {
    return action == "free_requested" || action == "free_completed" || action == "free";
  }

  [[nodiscard]] bool has_action(const device_data& d, std::string_view action) const {
    return std::ranges::any_of(d.history, [&](object e) { return text(e, "action") == action; });
  }

  // C++ frames are known by their symbols, such as at::_ops::addmm::call(...) for an operator and
  // torch::autograd::generated::AddmmBackward0::apply(...) for a node. Null for the unwinder's own.
  const pytorch_frame* read_frame(object frame) {
    const std::string_view file = text(frame, "filename");
    const std::string name{text(frame, "name")};
    const std::size_t line = number(frame, "line", 0);
    const std::string whole = line == 0 ? name : fmt::format("{}:{} {}", file, line, name);
    if (file.ends_with(".py") || file.starts_with('<')) {
      return stacks_.intern(
          whole, {role_of_python_file(file), name, fmt::format("{}:{}", file_name(file), line)});
    }
    const auto class_with = [&](std::string_view space, std::string_view method) {
      const std::size_t end = name.starts_with(space) ? name.find(method) : std::string::npos;
      const std::string scope = end != std::string::npos ? name.substr(0, end) : "";
      return scope.substr(scope.rfind(':') + 1);
    };
    if (const std::string op = class_with("at::_ops::", "::call("); !op.empty())
      return stacks_.intern("aten::" + op, {frame_role::operation, "aten::" + op});
    if (const std::string node = class_with("torch::autograd::", "::apply("); !node.empty())
      return stacks_.intern(node, {frame_role::backward, node});
    if (name.starts_with("torch::autograd::Engine::evaluate_function"))
      return stacks_.intern("backward pass", {frame_role::backward});
    if (name.starts_with("torch::unwind::") || name.starts_with("torch::CapturedTraceback::"))
      return nullptr;
    return stacks_.intern(whole, {});
  }

  // PyTorch 2.0 keeps a block's frames in its "history".
  trace_site site_of(object entry) {
    if (const auto history = list(data_.at(entry, "history")); !history.empty())
      entry = history.front();
    std::vector<const pytorch_frame*> frames;
    for (const object frame :
         list(data_.at(entry, "frames")) | std::views::take(pytorch_stacks::deepest)) {
      const auto [known, is_new] = frames_.try_emplace(frame);
      if (is_new) known->second = read_frame(frame);
      if (known->second != nullptr) frames.push_back(known->second);
    }
    return pytorch_stacks::site_of(frames);
  }

  log_entry entry_for(object e, address start, std::size_t bytes, std::size_t stream) {
    return {.device = name_,
            .stream = stream_id{stream},
            .start = start,
            .bytes = bytes,
            .site = [this, e] { return site_of(e); }};
  }

  void add_earlier_block(object block, address start, std::size_t bytes, std::size_t stream) {
    log_entry entry = entry_for(block, start, bytes, stream);
    entry.site = [&] {
      trace_site site = site_of(block);
      if (site.stack.empty()) site.label = "(allocated before the history)";
      return site;
    };
    events_.allocate_over(entry);
  }

  void add_earlier_blocks(const device_data& d) {
    std::unordered_set<address> seen;
    std::size_t allocations = 0;
    bool has_frees = false;
    for (const object e : d.history) {
      count_item();
      const std::string_view action = text(e, "action");
      if (action != "alloc" && !is_free(action)) continue;
      allocations += action == "alloc" ? 1U : 0U;
      has_frees = has_frees || is_free(action);
      if (seen.insert(number(e, "addr")).second && is_free(action))
        add_earlier_block(pickle::none, number(e, "addr"), number(e, "size"),
                          number(e, "stream", 0));
    }
    std::size_t survivors = 0;
    for (const object segment : d.segments) {
      address next = number(segment, "address", 0);
      for (const object block : list(data_.at(segment, "blocks"))) {
        count_item();
        const address start = number(block, "address", next);
        next = start + number(block, "size");
        if (text(block, "state") != "active_allocated") continue;
        if (seen.contains(start)) {
          ++survivors;
        } else {
          add_earlier_block(block, start, number(block, "requested_size", next - start),
                            number(segment, "stream", 0));
        }
      }
    }
    if (!has_frees && !d.segments.empty() && survivors < allocations) {
      events_.remark(fmt::format(
          "The history of {} skips every free, so its figures are too high; record it with "
          "free_requested or free_completed.",
          name_));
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
    const bool knows_pending = has_action(d, "free_completed");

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
      } else if (const auto done =
                     action == "free_completed" ? pending.find(entry.start) : pending.end();
                 done != pending.end()) {
        std::size_t& left = pending_by_stream[done->second.first];
        left -= done->second.second;
        if (left == 0) pending_by_stream.erase(done->second.first);
        pending.erase(done);
      } else if (is_free(action)) {
        events_.free(entry);
        if (action == "free_requested" && knows_pending &&
            pending.try_emplace(entry.start, stream, entry.bytes).second)
          pending_by_stream[stream] += entry.bytes;
      } else if (action == "oom") {
        allocator_state held{reserved};
        for (const auto& [s, bytes] : pending_by_stream)
          held.pending_bytes[stream_id{s}.name()] = bytes;
        events_.note_failure(entry, knows_reserved ? std::optional{held} : std::nullopt);
      }
    }
  }

  input& file_;
  assembler& events_;
  const pickle data_;
  pytorch_stacks stacks_{events_};
  std::unordered_map<object, const pytorch_frame*> frames_;
  std::string name_;
  std::uint64_t items_ = 0;
};

}  // namespace

void read_snapshot(input& file, assembler& events) { snapshot_reader{file, events}.read(); }

}  // namespace cistern::core
