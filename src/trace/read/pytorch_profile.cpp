// Chrome traces from PyTorch's profiler, run with profile_memory=True.
//
// An instant event "[memory]" is an allocation or, with negative bytes, a free. It names no stream.
// Its call stack is the spans of its thread that enclose it. Events are not in order of time.
#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <streambuf>

#include "trace/read/formats.hpp"
#include "trace/read/json_events.hpp"
#include "trace/read/json_mender.hpp"
#include "trace/read/profiled_device.hpp"
#include "trace/read/pytorch_stacks.hpp"

namespace cistern::core {
namespace {

// Gives the parser the mended file, and stops it inside a value that has no end.
class json_source final : public std::streambuf {
public:
  json_source(input& file, const std::uint64_t& last_token)
      : file_{file}, last_token_{last_token} {}

private:
  int_type underflow() override {
    mended_.clear();
    for (bool is_last = false; mended_.empty() && !is_last;) {
      if (file_.position() - last_token_ > file_.most.text)
        file_.fail(fmt::format("a JSON value is longer than {}", format_size(file_.most.text)));
      const std::string_view next = file_.peek();
      is_last = next.empty();
      raw_ += next;
      file_.skip(next.size());
      raw_.erase(0, mender_.mend(raw_, is_last, mended_));
    }
    setg(mended_.data(), mended_.data(), mended_.data() + mended_.size());
    return mended_.empty() ? traits_type::eof() : traits_type::to_int_type(mended_.front());
  }

  input& file_;
  const std::uint64_t& last_token_;
  json_mender mender_;
  std::string raw_;
  std::string mended_;
};

class profile_reader {
public:
  profile_reader(input& file, assembler& events) : file_{file}, events_{events} {}

  void read() {
    json_events parser{file_, false, [&](const flat_object& e) { note(e); }};
    json_source source{file_, parser.last_token};
    std::istream text{&source};
    nlohmann::json::sax_parse(text, &parser);
    if (!parser.has_event_list())
      file_.fail(fmt::format("this JSON has no traceEvents. {}", accepted_formats));
    if (moments_.empty()) {
      file_.fail(
          fmt::format("this JSON has no [memory] events; run PyTorch's profiler with "
                      "profile_memory=True. {}",
                      accepted_formats));
    }
    std::ranges::stable_sort(moments_, {}, &moment::time);
    std::ranges::stable_sort(spans_, {}, [](const span& s) { return std::pair{s.start, -s.end}; });
    for (const moment& m : moments_) {
      profiled_device& d =
          devices_.try_emplace(*m.device, events_, entry_on(*m.device), m.total_before())
              .first->second;
      if (!m.failed) d.foresee(static_cast<address>(m.start), m.bytes < 0 ? m.size() : 0);
    }
    for (auto& [name, d] : devices_) d.begin();
    for (const moment& m : moments_) play(m);
  }

private:
  struct moment {
    double time;  // microseconds
    std::int64_t thread, bytes, start, allocated, reserved;
    const std::string* device;
    bool failed;

    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(std::abs(bytes)); }
    [[nodiscard]] std::optional<std::size_t> total_after() const {
      return allocated < 0 ? std::nullopt : std::optional{static_cast<std::size_t>(allocated)};
    }
    [[nodiscard]] std::optional<std::size_t> total_before() const {
      if (failed || !total_after()) return total_after();
      return bytes < 0 ? *total_after() + size() : saturating_sub(*total_after(), size());
    }
  };

  struct span {
    double start, end;
    std::int64_t thread;
    const pytorch_frame* frame;
  };

  // Some versions quote these.
  [[nodiscard]] double microseconds(const flat_object& e, const char* key) const {
    const nlohmann::json value =
        e[key].is_string() ? nlohmann::json::parse(e.text(key), nullptr, false) : e[key];
    if (value.is_number()) return value.get<double>();
    file_.fail(fmt::format("the event {} has no number for \"{}\"", excerpt(e.text("name")), key));
  }

  static std::int64_t thread_of(const flat_object& e) {
    return static_cast<std::int64_t>(std::hash<nlohmann::json>{}(e["tid"]));
  }

  [[nodiscard]] std::int64_t whole(const flat_object& e, const char* key,
                                   std::optional<std::int64_t> otherwise = {}) const {
    if (e[key].is_number_integer() && e[key] != INT64_MIN) return e[key].get<std::int64_t>();
    if (otherwise) return *otherwise;
    file_.fail(
        fmt::format("memory event {} has no whole number for \"{}\"", moments_.size() + 1, key));
  }

  const std::string* intern(std::string name) { return &*names_.insert(std::move(name)).first; }

  // The numbers are c10::DeviceType's.
  const std::string* device_of(const flat_object& e) {
    const std::int64_t type = whole(e, "Device Type");
    if (type == 0) return intern("cpu");
    static const std::map<std::int64_t, std::string> known{
        {1, "cuda"}, {6, "hip"}, {12, "xpu"}, {13, "mps"}};
    const std::string name = known.contains(type) ? known.at(type) : fmt::format("type{}", type);
    return intern(fmt::format("{}:{}", name, whole(e, "Device Id", 0)));
  }

  void note(const flat_object& e) {
    const std::string_view name = e.text("name");
    if (const bool failed = name == "[OutOfMemory]"; failed || name == "[memory]") {
      events_.count_event();
      moments_.push_back({microseconds(e, "ts"), thread_of(e), whole(e, "Bytes"),
                          failed ? 0 : whole(e, "Addr"), whole(e, "Total Allocated", -1),
                          whole(e, "Total Reserved", -1), device_of(e), failed});
      return;
    }
    if (!events_.wants_details() || e.text("ph") != "X") return;
    if (const pytorch_frame* frame = frame_of(e.text("cat"), std::string{name.substr(0, 1024)})) {
      events_.count_event();
      const double start = microseconds(e, "ts");
      spans_.push_back({start, start + microseconds(e, "dur"), thread_of(e), frame});
    }
  }

  // Null for a span that is no part of a call stack, or whose name changes with every step. A
  // Python function is "train.py(9): forward", with the line that it starts on.
  const pytorch_frame* frame_of(std::string_view category, const std::string& name) {
    constexpr std::string_view node = "autograd::engine::evaluate_function: ";
    if (name.starts_with("<built-in") || name.starts_with("ProfilerStep#")) return nullptr;
    if (category == "user_annotation")
      return stacks_.intern(name, {frame_role::annotation, "", name});
    if (category == "python_function") {
      const bool is_module = name.starts_with("nn.Module: ");
      return stacks_.intern(name,
                            {is_module ? frame_role::module : role_of_python_file(name), "", name});
    }
    if (category != "cpu_op" && category != "Operator") return nullptr;
    if (name.starts_with(node))
      return stacks_.intern(name, {frame_role::backward, name.substr(node.size())});
    return stacks_.intern(name, {frame_role::operation, name});
  }

  trace_site site_at(const moment& m) {
    for (; next_span_ < spans_.size() && spans_[next_span_].start <= m.time; ++next_span_) {
      const span& s = spans_[next_span_];
      auto& open = open_spans_[s.thread];
      while (!open.empty() && open.back()->end <= s.start) open.pop_back();
      open.push_back(&s);
    }
    auto& open = open_spans_[m.thread];
    while (!open.empty() && open.back()->end < m.time) open.pop_back();

    std::vector<const pytorch_frame*> frames;
    for (const span* s : open | std::views::reverse | std::views::take(pytorch_stacks::deepest)) {
      if (s->end >= m.time) frames.push_back(s->frame);
    }
    return pytorch_stacks::site_of(frames);
  }

  static log_entry entry_on(const std::string& device) {
    return {.device = device, .memory = device == "cpu" ? kind::host : kind::device};
  }

  void play(const moment& m) {
    log_entry e = entry_on(*m.device);
    e.start = static_cast<address>(m.start);
    e.bytes = m.size();
    e.site = [&] { return site_at(m); };
    e.time = [&] { return fmt::format("{:.3f} ms", (m.time - moments_.front().time) / 1000); };
    profiled_device& d = devices_.at(*m.device);
    if (m.failed) {
      d.match(m.total_after());
      events_.note_failure(
          e, m.reserved < 0 ? std::nullopt
                            : std::optional{allocator_state{static_cast<std::size_t>(m.reserved)}});
    } else if (m.bytes != 0) {
      m.bytes > 0 ? d.allocate(e, m.total_after()) : d.free(e, m.total_after());
    }
  }

  input& file_;
  assembler& events_;
  pytorch_stacks stacks_{events_};
  std::set<std::string> names_;
  std::map<std::string, profiled_device> devices_;
  std::vector<moment> moments_;
  std::vector<span> spans_;
  std::size_t next_span_ = 0;
  std::map<std::int64_t, std::vector<const span*>> open_spans_;
};

}  // namespace

void read_profile(input& file, assembler& events) { profile_reader{file, events}.read(); }

}  // namespace cistern::core
