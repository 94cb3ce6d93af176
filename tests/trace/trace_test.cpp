#include <sys/resource.h>

#include <csignal>

#include "support/fixtures.hpp"
#include "trace/read/reader.hpp"
#include "trace/recorder.hpp"
#include "trace/scope_figures.hpp"
#include "trace/simulation.hpp"

namespace cistern::core {
namespace {

constexpr const char* rmm_header = "Thread,Time,Action,Pointer,Size,Stream\n";

trace read_trace(const std::string& path, const read_options& options = {}) {
  return read_recording(path, options).devices.at(0);
}
trace read(const std::string& content, const read_options& options = {}) {
  return read_trace(temporary_file{content}.path, options);
}
trace read_rows(const std::string& rows, const read_options& options = {}) {
  return read(rmm_header + rows, options);
}

TEST(TraceInput, AFileAsPeopleSaveItEqualsACleanOne) {
  const trace clean = read_rows(
      "1,0,allocate,0x100,1000,0x0\n1,0,allocate,0xa00,24,0x7\n1,0,free,0x100,1000,0x7\n");
  EXPECT_TRUE(clean.events.size() == 3 && clean.streams == 2 && clean.peak_live_bytes == 1024 &&
              clean.closing_frees.size() == 1);
  for (const char* variant :
       {"\xEF\xBB\xBF"
        "Action,Pointer,Size,Stream\r\nallocate,0x100,1000,0\r\nallocate,0xa00,24,7\r\nfree,0x100,"
        "1000,7",
        "My run, "
        "Tuesday\n\nSIZE;stream;ACTION;Note;pointer\n1000;0;Allocate;\"a;b\";0X100\n;;;;\n24,00;7;"
        "ALLOCATE;;A00\n1000;7;Free;;100\n\n",
        "action\tpointer\tsize\tstream\rallocate\t0x100\t1000\t0\rallocate\t0xa00\t24\t7\raction\tp"
        "ointer\tsize\tstream\rfree\t0x100\t\t7\r",
        "\"Action\", \"Pointer\", \"Size\", \"Stream\",\n\"allocate\", \"0x100\", \"1000\", "
        "\"0\",\n# note\nallocate , 0xa00 , 24.0 , 7\nfree,0x100,1000,7\n"}) {
    EXPECT_EQ(read(variant).events, clean.events) << variant;
  }
}

TEST(TraceInput, ScopesOfOneNameCountTogetherOnEveryDevice) {
  const temporary_file file{
      "Action,Pointer,Size,Kind,Device,Label,Version\n"
      "end scope,,0,,,earlier,3\n"
      "allocate,0x1,9000,device,0,,1\nfree,0x1,0,device,0,,1\nallocate,0x1,100,device,0,,1\n"
      "begin scope,,10,,,idle,3\nend scope,,10,,,idle,3\n"
      "begin scope,,10,,,solve,3\nbegin scope,,15,,,solve,3\n"
      "allocate,0x2,20,device,0,,1\nallocate,0x3,5000,pinned,0,,1\nallocate,0x2,7,device,1,,1\n"
      "end scope,,30,,,solve,3\nend scope,,40,,,solve,3\n"
      "allocate,0x4,800,device,0,,1\nfree,0x4,0,device,0,,1\n"
      "begin scope,,50,,,solve,3\nallocate,0x4,3,device,0,,1\n"};
  const recording r = read_recording(file.path, {.details = true});
  EXPECT_TRUE(r.scopes.size() == 2 && r.scopes.at("solve").times == 3 &&
              r.scopes.at("solve").bytes_copied == 30);
  const auto first = figures_by_scope(r.devices.at(0));
  EXPECT_TRUE(first.at("idle").peak_live_bytes == 100 && first.at("idle").allocations == 0);
  EXPECT_TRUE(first.at("solve").peak_live_bytes == 123 && first.at("solve").allocations == 3);
  EXPECT_EQ(figures_by_scope(r.devices.at(1)).at("solve").peak_live_bytes, 7U);
  EXPECT_EQ(r.remarks.size(), 2U);  // on the scope without an end, and the one without a beginning
}

TEST(TraceInput, LifetimesAreHalfOpen) {
  const trace t =
      read("id,lower,upper,size\na,0,3,100\nb,3,9,200\n#3,1,4,50\n# a comment\nd,5,5,7\n");
  EXPECT_EQ(t.events.size(), 8U);
  EXPECT_EQ(t.peak_live_bytes, 250U);
  EXPECT_TRUE(t.closing_frees.empty());
}

TEST(TraceInput, FailuresAndEarlierBlocksAreCounted) {
  const trace t = read_rows(
      "1,0,free,0x900,8,0\n1,0,allocate "
      "failure,(nil),99,0\n1,0,allocate,0x0,0,0\n1,0,allocate,0x0,0,0\n1,0,free,0x0,0,0\n");
  EXPECT_TRUE(t.unmatched_frees == 1 && t.failed_allocations == 1 && t.events.size() == 3);
  EXPECT_EQ(simulate(t, {}).peak_reserved_bytes, 0U);
}

TEST(TraceInput, AFaultNamesItsLineAndCause) {
  const std::map<std::string, std::string> faults{
      {"1,0,allocate,0x200", "cut short"},
      {"1,0,allocate,0x200,-5,0", "'-5'"},
      {"1,0,allocate,0x200,1.5E+08,0", "whole number"},
      {"1,0,allocate,0x200,1.000,0", "'1.000'"},
      {"1,0,allocate,0x200,1,000,0", "more fields"},
      {"1,0,allocate,zz,5,0", "'zz'"},
      {"1,0,borrow,0x200,5,0", "'borrow'"},
      {"1,0,allocate,0x100,5,0", "still live"},
      {"1,0,free,0x100,9,0", "8, as allocated"},
      {"1,0,\"allocate,0x200,5,0", "quote"},
      {"1,0,allocate,0x200,\"64\" MiB,0", "quote"},
      {"1,0,allocate,0x200,18446744073709551615,0", "at most"}};
  for (const auto& fault : faults) {
    expect_error<invalid_argument>(
        [&] { return read_rows("1,0,allocate,0x100,8,0\n" + fault.first); },
        {"line 3", fault.second});
  }
  expect_error<invalid_argument>([] { return read("id,lower,upper,size\na,5,2,1\n"); },
                                 {"line 2", "upper"});
  expect_error<invalid_argument>([] { return read("id,lower,upper,size\nTotal,1,2,3\n"); },
                                 {"totals"});
  expect_error<invalid_argument>([] { return read("Action,Pointer,Size,size\n"); },
                                 {"two columns"});
  expect_error<invalid_argument>([] { return read("a,b\n1,2\n"); },
                                 {"no header", "PyTorch", "Umpire"});
  expect_error<invalid_argument>([] { return read(""); }, {"empty"});
  expect_error<invalid_argument>(
      [] {
        return read(
            "\xFF\xFE"
            "A");
      },
      {"UTF-16"});
  expect_error<invalid_argument>([] { return read_trace("/no/such/trace"); },
                                 {"/no/such/trace", "No such file"});
  expect_error<invalid_argument>([] { return read_trace("/"); }, {"directory"});
}

TEST(TraceInput, LimitsAreRefusedByName) {
  expect_error<invalid_argument>([] { return read_trace("/dev/zero"); },
                                 {"line 1", "longer than 65536"});
  const std::string rows = "1,0,allocate,0x100,8,1\n1,0,free,0x100,8,2\n";
  expect_error<invalid_argument>([&] { return read_rows(rows, {.most = {.events = 1}}); },
                                 {"line 3", "more than 1 events"});
  expect_error<invalid_argument>([&] { return read_rows(rows, {.most = {.streams = 1}}); },
                                 {"line 3", "queues"});
}

TEST(TraceInput, GzipIsReadAndItsTruncationNoticed) {
  const std::string path = CISTERN_SOURCE_DIR "/traces/graph_train.csv.gz";
  const trace t = read_trace(path);
  EXPECT_EQ(t.events.size(), 24'338U);
  EXPECT_EQ((t.peak_live_bytes + MiB / 2) / MiB, 3731U);
  const std::string bytes = contents_of(path);
  expect_error<invalid_argument>([&] { return read(bytes.substr(0, bytes.size() - 4)); },
                                 {"line", "cut short"});
}

TEST(TraceInput, APackedFilePastALimitIsRefusedBeforeItIsParsed) {
  const std::string path = CISTERN_SOURCE_DIR "/traces/graph_train.csv.gz";
  read_options options{.most = {.free_expansion = KiB, .events = 1000},
                       .on_progress = [](std::uint64_t) { FAIL(); }};
  expect_error<invalid_argument>([&] { return read_trace(path, options); },
                                 {"more than 1000 lines"});
  options.most = {.expansion = 2, .free_expansion = KiB};
  expect_error<invalid_argument>([&] { return read_trace(path, options); }, {"2 times its size"});
  options.most = {.bytes = MiB};
  expect_error<invalid_argument>([&] { return read_trace(path, options); }, {"more than 1 MiB"});
  options.most = {.free_expansion = KiB};
  EXPECT_EQ(read_trace(path, options).events.size(), 24'338U);
}

TEST(TraceInput, DevicesAreKeptApartAndCanBeChosen) {
  const temporary_file file{
      "Action,Pointer,Size,Stream,Kind,Device,Version\nallocate,0x100,600,1,device,gpu:0,1\n"
      "allocate,0x100,200,2,device,gpu:1,1\nallocate,0x900,50,3,pinned,gpu:1,1\nfree,0x100,200,3,"
      "device,gpu:1,1\n"};
  const recording both = read_recording(file.path);
  ASSERT_EQ(both.devices.size(), 2U);
  EXPECT_TRUE(both.devices[0].peak_live_bytes == 600 && both.devices[1].peak_live_bytes == 250);
  EXPECT_EQ(both.devices[1].peak_budgeted_bytes, 200U);
  for (const char* name : {"1", "GPU:1"})
    EXPECT_EQ(read_trace(file.path, {.device = name}).device, "gpu:1");
  const trace one_stream = read_trace(file.path, {.stream = "0x2"});
  EXPECT_TRUE(one_stream.events.size() == 2 && one_stream.unmatched_frees == 0);
  expect_error<invalid_argument>([&] { return read_trace(file.path, {.device = "7"}); },
                                 {"'gpu:0', 'gpu:1'"});
  expect_error<invalid_argument>([&] { return read_trace(file.path, {.stream = "9"}); },
                                 {"0x1, 0x2, 0x3"});
}

TEST(TraceInput, EachThreadHasItsOwnPerThreadStream) {
  EXPECT_EQ(read_rows("7,0,allocate,0x100,8,0x2\n8,0,allocate,0x200,8,0x2\n").streams, 2U);
  EXPECT_EQ(read_rows("7,0,allocate,0x100,8,0x3\n8,0,allocate,0x200,8,0x3\n").streams, 1U);
}

TEST(Recorder, LabelsStayTextAndSurviveTheRoundTrip) {
  const std::vector<std::string> labels{"=SUM(A1)",  "1e5",          "'quoted'",
                                        "a,b;\"c\"", "two\nlines\r", "back\\x41slash",
                                        " padded ",  "\xE2\x82\xAC"};
  const temporary_file file;
  {
    recorder r{file.path};
    for (std::size_t i = 0; i < labels.size(); ++i) {
      r.record({.start = (i + 1) * MiB,
                .bytes = 8,
                .memory = kind::pinned,
                .alignment = 512,
                .label = labels[i],
                .file = "a.cpp",
                .line = 7});
    }
  }
  EXPECT_TRUE(file.content().starts_with("Thread,Time,Action,Pointer,Size,Stream,"));
  EXPECT_NE(file.content().find(",\"'=SUM(A1)\","), std::string::npos);
  const trace t = read_trace(file.path, {.details = true});
  ASSERT_EQ(t.sites.size(), labels.size());
  for (std::size_t i = 0; i < labels.size(); ++i)
    EXPECT_EQ(t.sites[i], (trace_site{kind::pinned, labels[i], "a.cpp:7"}));
  EXPECT_EQ(t.events[0].alignment(), 512U);
  EXPECT_TRUE(read_trace(file.path, {.only = kind::device}).events.empty());

  std::string text = file.content();
  const recording interrupted =
      read_recording(temporary_file{text.substr(0, text.size() - 9)}.path);
  EXPECT_EQ(interrupted.devices[0].events.size(), labels.size() - 1);
  EXPECT_EQ(interrupted.remarks,
            std::vector<std::string>{"Line 9, the last, is cut short and left out."});
  text[text.size() - 2] = '4';
  expect_error<invalid_argument>([&] { return read(text); }, {"newer Cistern"});
}

TEST(Recorder, AFullDiskGivesOneWarningAndAWholeTrace) {
  const temporary_file file;
  testing::internal::CaptureStderr();
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{400'000, original.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  {
    recorder r{file.path};
    for (std::size_t i = 1; i < 30'000; ++i) r.record({.start = i * MiB, .bytes = 8});
  }
  setrlimit(RLIMIT_FSIZE, &original);
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(printed, '\n'), 1) << printed;
  const recording r = read_recording(file.path);
  EXPECT_TRUE(!r.devices[0].events.empty() && r.remarks.empty());
}

TEST(Recorder, NamesAreGivenPerProcessAndRank) {
  EXPECT_EQ(expand_trace_name("t-%p-%r-%%p-%x", variables({{"PMI_RANK", "3"}})),
            "t-" + std::to_string(getpid()) + "-3-%p-%x");
  expect_error<invalid_argument>([] { recorder r{"/no/such/folder/t.csv"}; }, {"cannot record"});
}

}  // namespace
}  // namespace cistern::core
