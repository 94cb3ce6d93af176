// Umpire's replay logs, from UMPIRE_REPLAY=On: a JSON object to a line.
//
// An allocator is a memory resource, or is made from another allocator, whose name is among its
// arguments. A move logs its allocation and its free too. There are no streams.
#include <map>
#include <set>

#include "trace/read/formats.hpp"
#include "trace/read/json_events.hpp"
#include "trace/read/json_mender.hpp"

namespace cistern::core {
namespace {

class umpire_reader {
public:
  umpire_reader(input& file, assembler& events) : file_{file}, events_{events} {}

  void read() {
    json_events parser{file_, true, [&](const flat_object& e) { note(e); }};
    std::string mended;
    while (const auto line = file_.next_line()) {
      if (trimmed(*line).empty()) continue;
      mended.clear();
      json_mender{}.mend(*line, true, mended);
      if (!file_.terminated() && !nlohmann::json::accept(mended) && file_.line_number() > 1) {
        return events_.remark(
            fmt::format("Line {}, the last, is cut short and left out.", file_.line_number()));
      }
      nlohmann::json::sax_parse(mended, &parser);
    }
  }

private:
  struct allocator {
    std::string name;
    std::string device = "gpu:0";
    kind memory = kind::device;
  };

  // The reallocations that an allocator has begun.
  struct reallocations {
    std::vector<std::pair<address, std::size_t>> open;  // the old block and the new size
    std::set<address> allocated_meanwhile;
  };

  // DEVICE, DEVICE::1, DEVICE::COARSE, DEVICE::1::FINE, UM, PINNED, HOST...
  static allocator resource_named(std::string_view name) {
    allocator a{std::string{name}};
    if (name.starts_with("DEVICE::"))
      a.device = fmt::format("gpu:{}", to_unsigned(split(name.substr(8), ':').at(0)).value_or(0));
    if (name.starts_with("UM")) a.memory = kind::shared;
    if (name.starts_with("PINNED")) a.memory = kind::pinned;
    if (a.memory == kind::device && !name.starts_with("DEVICE")) a = {a.name, "cpu", kind::host};
    return a;
  }

  [[nodiscard]] address pointer_in(const flat_object& e, const char* key) const {
    const std::string_view text = e.text(key);
    if (text == "(nil)") return 0;
    if (const auto value = to_unsigned(text.substr(text.starts_with("0x") ? 2 : 0), 16))
      return *value;
    file_.fail(fmt::format("the pointer is {}; expected a hexadecimal address", excerpt(text)));
  }

  void note(const flat_object& e) {
    if (e["category"].is_null()) {
      file_.fail(e["event"].is_null()
                     ? "this is no event of Umpire's: it has no category"
                     : "this is the format of Umpire 2022.03 and earlier, which changed in "
                       "2022.10; record it again with 2022.10 or later");
    }
    const std::uint64_t now =
        e["timestamp"].is_number_unsigned() ? e["timestamp"].get<std::uint64_t>() : 0;
    if (first_time_ == 0) first_time_ = now;

    const std::string_view what = e.text("name");
    const std::string reference{e.text("allocator_ref")};
    if (what == "make_memory_resource" || what == "make_allocator")
      return add_allocator(e, what, reference);
    const bool allocates = what == "allocate" || what == "named_allocate";
    if (!allocates && what != "deallocate" && what != "reallocate") return;

    events_.count_event();
    const allocator& from =
        by_reference_.try_emplace(reference, allocator{reference}).first->second;
    log_entry entry{.device = from.device, .memory = from.memory};
    entry.site = [&] {
      return trace_site{.label = std::string{e.text("allocation_name")}, .place = from.name};
    };
    entry.time = [&] {
      return fmt::format("{:.6f} s", static_cast<double>(saturating_sub(now, first_time_)) / 1e9);
    };
    reallocations& begun = reallocations_[reference];
    if (what == "reallocate") return reallocate(e, begun, entry);

    entry.start = pointer_in(e, "pointer");
    if (!allocates) {
      begun.allocated_meanwhile.erase(entry.start);
      if (entry.start != 0) events_.free(entry);
      return;
    }
    entry.bytes = size_in(e);
    if (!begun.open.empty()) begun.allocated_meanwhile.insert(entry.start);
    entry.start == 0 && entry.bytes != 0 ? events_.note_failure(entry)
                                         : events_.allocate_over(entry);
  }

  [[nodiscard]] std::size_t size_in(const flat_object& e) const {
    if (!e["size"].is_number_unsigned())
      file_.fail("the allocation has no whole number for its size");
    return e["size"].get<std::size_t>();
  }

  // One row has the old block and the size, and a later one the new block. Most allocators log an
  // allocation and a free between the two, but HOST calls realloc() and logs neither.
  void reallocate(const flat_object& e, reallocations& begun, log_entry& entry) {
    if (e["new_ptr"].is_null()) {
      begun.open.emplace_back(pointer_in(e, "current_ptr"), size_in(e));
      begun.allocated_meanwhile.erase(begun.open.back().first);
      return;
    }
    if (begun.open.empty()) file_.fail("this reallocation ends, but no earlier line began it");
    std::tie(entry.start, entry.bytes) = begun.open.back();
    begun.open.pop_back();
    const address moved_to = pointer_in(e, "new_ptr");
    if (begun.allocated_meanwhile.erase(moved_to) != 0) return;
    if (entry.start != 0) events_.free(entry);
    entry.start = moved_to;
    events_.allocate_over(entry);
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
  std::map<std::string, reallocations> reallocations_;
  std::uint64_t first_time_ = 0;
};

}  // namespace

void read_umpire_log(input& file, assembler& events) { umpire_reader{file, events}.read(); }

}  // namespace cistern::core
