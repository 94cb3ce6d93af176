// Umpire's replay logs, from UMPIRE_REPLAY=On: a JSON object to a line.
//
// An allocator is a memory resource, or is made from another allocator, whose name is among its
// arguments. A reallocation or a move logs its allocation and its free too. There are no streams.
#include <map>

#include "trace/read/formats.hpp"
#include "trace/read/json_events.hpp"

namespace cistern::core {
namespace {

class umpire_reader {
public:
  umpire_reader(input& file, assembler& events) : file_{file}, events_{events} {}

  void read() {
    json_events parser{file_, true, [&](const flat_object& e) { note(e); }};
    while (const auto line = file_.next_line()) {
      if (trimmed(*line).empty()) continue;
      if (!file_.terminated() && !nlohmann::json::accept(*line) && file_.line_number() > 1) {
        return events_.remark(
            fmt::format("Line {}, the last, is cut short and left out.", file_.line_number()));
      }
      nlohmann::json::sax_parse(*line, &parser);
    }
  }

private:
  struct allocator {
    std::string name;
    std::string device = "gpu:0";
    kind memory = kind::device;
  };

  static allocator resource_named(std::string_view name) {
    allocator a{std::string{name}};
    if (name.starts_with("DEVICE::")) a.device = fmt::format("gpu:{}", name.substr(8));
    if (name.starts_with("UM")) a.memory = kind::shared;
    if (name.starts_with("PINNED")) a.memory = kind::pinned;
    if (a.memory == kind::device && !name.starts_with("DEVICE")) a = {a.name, "cpu", kind::host};
    return a;
  }

  [[nodiscard]] address pointer_in(const flat_object& e) const {
    const std::string_view text = e.text("pointer");
    if (text == "(nil)") return 0;
    if (const auto value = to_unsigned(text.substr(text.starts_with("0x") ? 2 : 0), 16))
      return *value;
    file_.fail(fmt::format("the pointer is {}; expected a hexadecimal address", excerpt(text)));
  }

  void note(const flat_object& e) {
    if (e["category"].is_null()) {
      file_.fail(
          e["event"].is_null()
              ? "this is no event of Umpire's: it has no category"
              : "this is Umpire's format from before 2022.03; record it again with a later Umpire");
    }
    const std::uint64_t now =
        e["timestamp"].is_number_unsigned() ? e["timestamp"].get<std::uint64_t>() : 0;
    if (first_time_ == 0) first_time_ = now;

    const std::string_view what = e.text("name");
    const std::string reference{e.text("allocator_ref")};
    if (what == "make_memory_resource" || what == "make_allocator")
      return add_allocator(e, what, reference);
    if (what != "allocate" && what != "named_allocate" && what != "deallocate") return;

    events_.count_event();
    const allocator& from =
        by_reference_.try_emplace(reference, allocator{reference}).first->second;
    log_entry entry{.device = from.device, .memory = from.memory, .start = pointer_in(e)};
    if (what == "deallocate") return entry.start != 0 ? void(events_.free(entry)) : void();
    if (!e["size"].is_number_unsigned())
      file_.fail("the allocation has no whole number for its size");
    entry.bytes = e["size"].get<std::size_t>();
    entry.site = [&] {
      return trace_site{.label = std::string{e.text("allocation_name")}, .place = from.name};
    };
    entry.time = [&] {
      return fmt::format("{:.6f} s", static_cast<double>(saturating_sub(now, first_time_)) / 1e9);
    };
    entry.start == 0 && entry.bytes != 0 ? events_.note_failure(entry)
                                         : events_.allocate_over(entry);
  }

  void add_allocator(const flat_object& e, std::string_view what, const std::string& reference) {
    const std::string name{e.text("allocator_name")};
    if (name.empty()) file_.fail("the allocator has no name, so its device is unknown");
    allocator made = what == "make_memory_resource" ? resource_named(name) : allocator{};
    for (const char* argument : {"arg2", "arg1", "arg0"}) {
      if (const auto parent = by_name_.find(e.text(argument)); parent != by_name_.end())
        made = parent->second;
    }
    made.name = name;
    by_reference_[reference] = by_name_[name] = made;
  }

  input& file_;
  assembler& events_;
  std::map<std::string, allocator> by_reference_;
  std::map<std::string, allocator, std::less<>> by_name_;
  std::uint64_t first_time_ = 0;
};

}  // namespace

void read_umpire_log(input& file, assembler& events) { umpire_reader{file, events}.read(); }

}  // namespace cistern::core
