// The files of PyTorch and Umpire.
#include "support/fixtures.hpp"
#include "trace/read/input.hpp"
#include "trace/read/reader.hpp"

namespace cistern::core {
namespace {

using namespace std::string_literals;

recording read_text(const std::string& content, const read_limits& most = {}) {
  return read_recording(temporary_file{content}.path, {.details = true, .most = most});
}

const trace& device_named(const recording& r, const char* name) {
  const auto found = std::ranges::find(r.devices, name, &trace::device);
  if (found == r.devices.end()) throw std::logic_error{"no device "s + name};
  return *found;
}

void expect_refusal(const std::string& content, const std::string& cause,
                    const read_limits& most = {}) {
  expect_error<invalid_argument>([&] { return read_text(content, most); }, {cause});
}

std::string unpacked_sample(const std::string& name) {
  const read_limits most;
  input file{CISTERN_SOURCE_DIR "/tests/trace/samples/" + name, most};
  std::string content;
  for (std::string_view part; !(part = file.peek()).empty(); file.skip(part.size()))
    content += part;
  return content;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string stack_of(const recording& r, const trace_site& site) {
  std::string lines;
  for (const std::uint32_t frame : site.stack) lines += r.frames.at(frame).text + '\n';
  return lines;
}

// By "label, place".
std::map<std::string, std::size_t> live_at_peak(const trace& t) {
  std::map<std::uint32_t, std::pair<std::uint32_t, std::size_t>> live;
  auto detail = t.details.begin();
  for (const trace_event& e : std::span{t.events}.first(t.peak.events))
    e.is_free ? void(live.erase(e.slot))
              : void(live[e.slot] = {detail++->site, std::size_t{e.bytes}});
  std::map<std::string, std::size_t> holders;
  for (const auto& [slot, block] : live)
    holders[t.sites[block.first].label + ", " + t.sites[block.first].place] += block.second;
  return holders;
}

std::size_t live_at_end(const trace& t) {
  std::size_t bytes = 0;
  for (const trace_event& e : t.closing_frees) bytes += e.bytes;
  return bytes;
}

// A profile of CUDA events, each with its bytes, its address and PyTorch's total after it.
std::string profile_of(const std::vector<std::array<std::int64_t, 3>>& events) {
  std::string text;
  for (const auto [bytes, start, total] : events) {
    text += fmt::format(
        R"(,{{"name": "[memory]", "ts": {}, "args": {{"Bytes": {}, "Addr": {}, "Total Allocated": {}, "Device Type": 1}}}})",
        text.size(), bytes, start, total);
  }
  return '[' + text.substr(1) + ']';
}

TEST(PyTorchProfile, HasDevicesCallStacksAndFailures) {
  const recording r = read_text(sample("profile.json"));
  const trace& cuda = device_named(r, "cuda:0");
  EXPECT_EQ(live_at_peak(cuda),
            (std::map<std::string, std::size_t>{{"(allocated before the profile), ", MiB},
                                                {"aten::linear, train.py(42): step", 8 * MiB}}));
  EXPECT_EQ(stack_of(r, cuda.sites.at(1)),
            "aten::empty\naten::linear\ntrain.py(42): step\ntrain.py(90): main\n");
  EXPECT_TRUE(cuda.failures.at(0).bytes == 90 * MiB &&
              cuda.failures[0].recorded->reserved_bytes == 64 * MiB);
  EXPECT_EQ(cuda.peak_wanted_bytes, 91 * MiB);
  EXPECT_EQ(device_named(r, "xpu:1").peak_live_bytes, 2 * MiB);
  EXPECT_EQ(device_named(r, "cpu").peak_budgeted_bytes, 0U);
}

// The figures are the file's highest "Total Allocated", and its first less that event's bytes.
TEST(PyTorchProfile, OneThatStartsAfterSetUpHasPyTorchsPeak) {
  const recording r = read_text(sample("profile_after_setup.json.gz"));
  const trace& cuda = device_named(r, "cuda:0");
  EXPECT_EQ(cuda.peak_budgeted_bytes, 2'601'750'528U);
  auto holders = live_at_peak(cuda);
  EXPECT_EQ(holders["(allocated before the profile), "], 865'094'656U);
  EXPECT_EQ(holders["LogsumexpBackward0, backward pass"], 750 * MiB);
  EXPECT_EQ(holders["aten::linear, train.py(9): forward"], 258 * MiB);
  for (const trace_site& site : cuda.sites) EXPECT_FALSE(site.place.starts_with("torch/"));
}

TEST(PyTorchProfile, EarlierBlocksEndWhereTheyAreFreed) {
  const trace t =
      read_text(profile_of({{100, 16, 1100}, {-600, 32, 500}, {550, 32, 1050}})).devices[0];
  EXPECT_TRUE(t.peak_live_bytes == 1100 && live_at_end(t) == 1050 && t.unmatched_frees == 0);
  EXPECT_EQ(live_at_peak(t)["(allocated before the profile), "], 1000U);
}

TEST(PyTorchProfile, WhatOtherThreadsAllocateAndFreeIsCounted) {
  const trace t =
      read_text(profile_of({{100, 16, 150}, {100, 32, 950}, {-100, 32, 150}, {70, 16, 120}}))
          .devices[0];
  EXPECT_TRUE(t.peak_live_bytes == 950 && live_at_end(t) == 120);
  EXPECT_EQ(live_at_peak(t)["(missing from the profile), "], 700U);
}

TEST(PyTorchProfile, NamesThatPyTorchDidNotEscapeAreRead) {
  const std::string file = unpacked_sample("profile_with_odd_names.json.gz");
  const trace t = read_text(file).devices.at(0);
  EXPECT_TRUE(t.peak_live_bytes == 5'005'328 && live_at_end(t) == 1'597'440);
  for (const std::string name :
       {R"(load "a")", R"x(split(","))x", R"({"device": "cpu", "dtype": "f4"})"})
    EXPECT_EQ(live_at_peak(t)["aten::empty, " + name], 4096U) << name;

  // This release takes these out itself, and earlier ones do not.
  for (const std::string name : {"C:\\dir\\", "bell\x01\ttab", "two\nlines", "bad \xff", "\""}) {
    const trace other = read_text(replaced(file, R"(load "a")", name)).devices.at(0);
    EXPECT_EQ(other.events, t.events) << name;
    EXPECT_EQ(live_at_peak(other)["aten::empty, " + (name == "bad \xff" ? "bad \uFFFD" : name)],
              4096U);
  }
}

TEST(PyTorchProfile, MendingLeavesValidNamesAloneWhereverTheFileIsCut) {
  const std::string span =
      R"({"ph": "X", "cat": "cpu_op", "name": NAME, "pid": 1, "ts": 0, "dur": 9},)";
  const std::string valid = replaced(span, "NAME", R"("a\", \"b\": \\\u00e9")");
  const std::string broken = replaced(replaced(span, "NAME", R"("c", "d"")"), "0", "20");
  std::string file = "[";
  while (file.size() < MiB) file += valid + broken + (file.size() % 3 == 0 ? "\n" : " ");
  const recording r = read_text(file + profile_of({{8, 16, 8}}).substr(1));
  ASSERT_EQ(r.frames.size(), 2U);
  EXPECT_EQ(r.frames[0].text, "a\", \"b\": \\\u00e9");
  EXPECT_EQ(r.frames[1].text, R"(c", "d")");
}

TEST(PyTorchProfile, MendingNeverSwallowsAMemoryEvent) {
  expect_refusal(replaced(sample("profile.json"), R"("s": "t",)", R"("s": "t,)"), "broken");
}

TEST(PyTorchProfile, OtherJsonIsRefusedByName) {
  expect_refusal(R"({"traceEvents": [{"name": "aten::add"}]})", "profile_memory=True");
  expect_refusal(R"({"name": "a package"})", "Cistern reads");
  expect_refusal(sample("profile.json").substr(0, 400), "cut short");
  expect_refusal(R"([{"name": "[memory]", "ts": 1, "args": {"Bytes": "many"}}])", "\"Bytes\"");
  expect_refusal(R"({"a":)" + std::string(200, '['), "nested more than 100");
  expect_refusal(R"({"a":")" + std::string(MiB, 'x'), "longer than 1 KiB", {.text = KiB});
}

TEST(PyTorchSnapshot, HasEarlierBlocksStreamsAndTheMomentOfFailure) {
  const recording r = read_text(sample("snapshot.pickle"));
  const trace& first = device_named(r, "gpu:0");
  EXPECT_EQ(first.peak_live_bytes, 42 * MiB - 100);
  EXPECT_EQ(first.peak.time, "1.500 ms");
  EXPECT_EQ(first.stream_names, (std::vector<std::string>{"0x0", "0x5500aa00"}));
  EXPECT_TRUE(first.sites.back().label == "step" && first.sites.back().place == "train.py:42");
  EXPECT_EQ(first.sites.front().label, "(allocated before the history)");
  const trace_failure& f = first.failures.at(0);
  EXPECT_TRUE(f.bytes == 100 * MiB && f.site.place == "train.py:50" &&
              f.recorded->reserved_bytes == 60 * MiB);
  EXPECT_EQ(f.recorded->pending_bytes.at("0x5500aa00"), 8 * MiB);
  EXPECT_EQ(device_named(r, "gpu:1").peak_live_bytes, 3 * MiB);
}

// The sum of "requested_size" over the real snapshot's segments.
constexpr std::size_t requested_at_end = 1'389'382'656;

TEST(PyTorchSnapshot, BlocksAreNamedByTheUsersLineOrTheBackwardNode) {
  const recording r = read_text(sample("snapshot_with_backward.pickle.gz"));
  const trace& t = r.devices.at(0);
  EXPECT_EQ(live_at_end(t), requested_at_end);
  EXPECT_EQ(live_at_peak(t)["LogsumexpBackward0, backward pass"], 750 * MiB);
  EXPECT_EQ(live_at_peak(t)["step, train.py:16"], 1000 * MiB);
  for (const trace_site& site : t.sites) {
    EXPECT_TRUE(!site.label.empty() &&
                (site.place.starts_with("train.py:") || site.place == "backward pass"))
        << site.place;
    if (site.place != "train.py:10") continue;
    EXPECT_NE(stack_of(r, site).find("/home/user/train.py:15 step\n"), std::string::npos);
  }
}

// An action that has another name is as good as skipped.
TEST(PyTorchSnapshot, EitherSortOfFreeIsEnough) {
  const std::string file = unpacked_sample("snapshot_with_backward.pickle.gz");
  const std::string no_requests = replaced(file, "free_requested", "some_other_act");
  const trace whole = read_text(file).devices.at(0);
  EXPECT_EQ(read_text(no_requests).devices.at(0).events, whole.events);
  EXPECT_EQ(read_text(replaced(file, "free_completed", "some_other_act")).devices.at(0).events,
            whole.events);
  EXPECT_NE(read_text(replaced(no_requests, "free_completed", "some_other_act"))
                .remarks.at(0)
                .find("skips every free"),
            std::string::npos);
}

TEST(PyTorchSnapshot, TheListOfSegmentsGivesItsLiveBlocks) {
  const trace t = read_text(sample("segments.pickle.gz")).devices.at(0);
  EXPECT_EQ(t.peak_live_bytes, requested_at_end);
  EXPECT_EQ(live_at_peak(t)["step, train.py:16"], 1000 * MiB);
}

TEST(PyTorchSnapshot, OnlyPlainDataIsRead) {
  expect_refusal(
      "\x80\x02"
      "cos\nsystem\n",
      "names Python code");
  expect_refusal("\x80\x04\x8c\x02os\x8c\x06system\x93", "names Python code");
  expect_refusal("\x80\x04]."s, "neither segments nor device_traces");
  expect_refusal("\x80\x04X\xff\xff\xff\xff", "longer than 16 MiB");
  expect_refusal("\x80\x04" + std::string(200, '('), "nested more than 100");
  expect_refusal("\x80\x04" + std::string(200, ']'), "more than 100 objects",
                 {.pickle_objects = 100});
  expect_refusal("\x80\x04Nr\xff\xff\xff\x7f", "corrupt");
  expect_refusal(sample("snapshot.pickle").substr(0, 300), "cut short");
}

TEST(UmpireLog, AllocatorsLeadToDevicesAndKinds) {
  const recording r = read_text(sample("umpire.jsonl"));
  const trace& second = device_named(r, "gpu:1");
  EXPECT_TRUE(second.events.size() == 3 && second.peak_live_bytes == 7 * MiB);
  EXPECT_EQ(second.sites.at(0), (trace_site{kind::device, "density", "mesh pool"}));
  EXPECT_EQ(second.peak.time, "0.005000 s");
  EXPECT_EQ(device_named(r, "gpu:0").sites.at(0).memory, kind::pinned);
  EXPECT_EQ(device_named(r, "cpu").peak_live_bytes, 1000U);
}

TEST(UmpireLog, AReallocationCountsOnceWhateverTheAllocatorLogs) {
  const std::string log = sample("umpire_reallocate.jsonl");
  const trace both = read_text(log).devices.at(0);
  EXPECT_TRUE(both.peak_live_bytes == 1'000'000 && both.unmatched_frees == 0);

  // These are the pool's own getHighWatermark() and getCurrentSize().
  const trace pool =
      read_text(log.substr(log.rfind('\n', log.find("make_allocator")) + 1)).devices.at(0);
  EXPECT_TRUE(pool.peak_live_bytes == 5300 && live_at_end(pool) == 70 && pool.events.size() == 5);
  EXPECT_EQ(pool.sites.at(0).label, R"(say "a", C:\)");
}

TEST(UmpireLog, GranularityIsNoDevice) {
  for (const auto& [resource, device] :
       std::map<std::string, std::string>{{"DEVICE::COARSE", "gpu:0"},
                                          {"DEVICE::0::FINE", "gpu:0"},
                                          {"DEVICE::12::COARSE", "gpu:12"}}) {
    const recording r = read_text(replaced(sample("umpire_reallocate.jsonl"), "HOST", resource));
    EXPECT_EQ(device_named(r, device.c_str()).peak_budgeted_bytes, 1'000'000U) << resource;
  }
}

TEST(UmpireLog, TheEarlierFormatIsRefusedByItsVersion) {
  expect_refusal(
      R"({ "kind":"replay", "uid":7, "timestamp":1,  "event": "version", "payload": { "major": 2022, "minor": 3, "patch": 1, "rc": "" } })"
      "\n",
      "changed in 2022.10");
}

TEST(Formats, WhatPlacesAnEventIsNeverGuessed) {
  expect_refusal(R"({"traceEvents": [{"name": "[memory]", "ts": "n/a", "args": {"Bytes": 1}}]})",
                 "no number for \"ts\"");
  expect_refusal(R"({"category": "operation", "name": "make_memory_resource", "timestamp": 1})"
                 "\n",
                 "no name");
}

TEST(UmpireLog, OnlyItsLastLineMayBeCutShort) {
  const std::string log = sample("umpire.jsonl");
  const std::string cut = log.substr(0, log.size() - 20);
  EXPECT_EQ(read_text(cut).remarks.size(), 1U);
  expect_refusal(cut + '\n' + log, "line 11");
}

}  // namespace
}  // namespace cistern::core
