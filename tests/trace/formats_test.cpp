// The files of PyTorch and Umpire.
#include "support/fixtures.hpp"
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

TEST(PyTorchProfile, HasDevicesCallStacksAndFailures) {
  const recording r = read_text(sample("profile.json"));
  const trace& cuda = device_named(r, "cuda:0");
  EXPECT_TRUE(cuda.events.size() == 2 && cuda.peak_live_bytes == 8 * MiB &&
              cuda.closing_frees.empty());
  EXPECT_EQ(cuda.sites.at(0), (trace_site{kind::device, "aten::linear", "train.py(42): step",
                                          "train.py(90): main\n"}));
  EXPECT_TRUE(cuda.failures.at(0).bytes == 90 * MiB &&
              cuda.failures[0].recorded->reserved_bytes == 64 * MiB);
  EXPECT_EQ(device_named(r, "xpu:1").peak_live_bytes, 2 * MiB);
  EXPECT_EQ(device_named(r, "cpu").peak_budgeted_bytes, 0U);
  EXPECT_TRUE(r.remarks.at(0).starts_with("1 MiB on cuda:0 was allocated before"));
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
  EXPECT_EQ(first.sites.back().stack, "linear.py:10 forward\ntrain.py:42 step\ntrain.py:90 main\n");
  const trace_failure& f = first.failures.at(0);
  EXPECT_TRUE(f.bytes == 100 * MiB && f.site.place == "train.py:50" &&
              f.recorded->reserved_bytes == 60 * MiB);
  EXPECT_EQ(f.recorded->pending_bytes.at("0x5500aa00"), 8 * MiB);
  EXPECT_EQ(device_named(r, "gpu:1").peak_live_bytes, 3 * MiB);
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
