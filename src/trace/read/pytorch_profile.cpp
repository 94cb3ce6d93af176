// Chrome traces from PyTorch's profiler, run with profile_memory=True.
//
// An instant event "[memory]" is an allocation or, with negative bytes, a free. It names no stream.
// Its call stack is the spans of its thread that enclose it. Events are not in order of time.
#include <algorithm>
#include <cmath>
#include <map>
#include <streambuf>

#include "trace/read/formats.hpp"
#include "trace/read/json_events.hpp"

namespace cistern::core {
namespace {

// Gives the parser the file, and stops it inside a value that has no end.
class json_source final : public std::streambuf {
public:
  json_source(input& file, const std::uint64_t& last_token)
      : file_{file}, last_token_{last_token} {}

private:
  int_type underflow() override {
    file_.skip(static_cast<std::size_t>(egptr() - eback()));
    if (file_.position() - last_token_ > file_.most.text)
      file_.fail(fmt::format("a JSON value is longer than {}", format_size(file_.most.text)));
    const std::string_view next = file_.peek();
    char* const start = const_cast<char*>(next.data());
    setg(start, start, start + next.size());
    return next.empty() ? traits_type::eof() : traits_type::to_int_type(next.front());
  }

  input& file_;
  const std::uint64_t& last_token_;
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
    for (const moment& m : moments_) play(m);
  }

private:
  struct moment {
    double time;  // microseconds
    std::int64_t thread, bytes, start, allocated, reserved;
    const std::string* device;
    bool failed;
  };

  struct span {
    double start, end;
    std::int64_t thread;
    const std::string* name;
    bool is_python;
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
    const std::string_view category = e.text("cat");
    const bool is_python = category == "python_function";
    if (!events_.wants_details() || e.text("ph") != "X" ||
        (is_python && name.starts_with("<built-in")))
      return;
    if (is_python || category == "cpu_op" || category == "Operator") {
      events_.count_event();
      const double start = microseconds(e, "ts");
      spans_.push_back({start, start + microseconds(e, "dur"), thread_of(e),
                        intern(std::string{name.substr(0, 1024)}), is_python});
    }
  }

  // The label is the operator that the program called, and the place is the innermost line of
  // Python.
  trace_site site_at(const moment& m) {
    for (; next_span_ < spans_.size() && spans_[next_span_].start <= m.time; ++next_span_) {
      const span& s = spans_[next_span_];
      auto& open = open_spans_[s.thread];
      while (!open.empty() && open.back()->end <= s.start) open.pop_back();
      open.push_back(&s);
    }
    auto& open = open_spans_[m.thread];
    while (!open.empty() && open.back()->end < m.time) open.pop_back();

    constexpr std::size_t deepest = 24;
    trace_site site;
    for (std::size_t i = 1; i <= std::min(open.size(), deepest); ++i) {
      const span& s = *open[open.size() - i];
      if (!s.is_python) {
        if (site.place.empty()) site.label = *s.name;
      } else if (site.place.empty()) {
        site.place = *s.name;
      } else {
        site.stack += *s.name + '\n';
      }
    }
    return site;
  }

  void play(const moment& m) {
    const bool on_host = *m.device == "cpu";
    const log_entry e{
        .device = *m.device,
        .memory = on_host ? kind::host : kind::device,
        .start = static_cast<address>(m.start),
        .bytes = static_cast<std::size_t>(std::abs(m.bytes)),
        .site = [&] { return site_at(m); },
        .time = [&] { return fmt::format("{:.3f} ms", (m.time - moments_.front().time) / 1000); }};
    if (m.failed) {
      return events_.note_failure(
          e, m.reserved < 0 ? std::nullopt
                            : std::optional{allocator_state{static_cast<std::size_t>(m.reserved)}});
    }
    if (seen_.insert(m.device).second && !on_host &&
        m.allocated > std::max<std::int64_t>(m.bytes, 0)) {
      events_.remark(fmt::format(
          "{} on {} was allocated before the profile began, and is in no figure here.",
          format_size(static_cast<std::size_t>(m.allocated) - static_cast<std::size_t>(m.bytes)),
          *m.device));
    }
    if (m.bytes > 0) events_.allocate_over(e);
    if (m.bytes < 0) events_.free(e);
  }

  input& file_;
  assembler& events_;
  std::set<std::string> names_;
  std::set<const std::string*> seen_;
  std::vector<moment> moments_;
  std::vector<span> spans_;
  std::size_t next_span_ = 0;
  std::map<std::int64_t, std::vector<const span*>> open_spans_;
};

}  // namespace

void read_profile(input& file, assembler& events) { profile_reader{file, events}.read(); }

}  // namespace cistern::core
