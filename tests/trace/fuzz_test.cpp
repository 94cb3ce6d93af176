// Seeded mutations of valid input. Each must give a sound result or the one documented error.
// CISTERN_FUZZ_ROUNDS lengthens the run.
#include <random>

#include "engine/selection.hpp"
#include "support/fixtures.hpp"
#include "trace/read/reader.hpp"
#include "trace/simulation.hpp"

namespace cistern::core {
namespace {

template <class Error, class Parse>
void fuzz(const std::vector<std::string>& seeds, Parse parse) {
  const std::size_t rounds = count_variable("CISTERN_FUZZ_ROUNDS").value_or(1500);
  std::mt19937_64 random{1};
  std::size_t accepted = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::string text = seeds[random() % seeds.size()];
    for (std::size_t edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1);
      const std::string& donor = seeds[random() % seeds.size()];
      switch (random() % 5) {
        case 0: text.erase(at, 1 + random() % 6); break;
        case 1: text.insert(at, 1, static_cast<char>(random())); break;
        case 2: text.insert(at, 1 + random() % 20, '9'); break;
        case 3: text.insert(at, 1, std::string_view{",;\"\n\r:=/.%-0\\"}[random() % 13]); break;
        default: text.insert(at, donor, random() % donor.size(), random() % 30);
      }
    }
    SCOPED_TRACE(text);
    try {
      parse(text);
      ++accepted;
    } catch (const Error& failure) {
      ASSERT_STRNE(failure.what(), "");
    }
  }
  EXPECT_TRUE(accepted > 0 && accepted < rounds) << "the mutations must reach both outcomes";
}

TEST(Fuzz, Sizes) {
  fuzz<invalid_argument>({"512MiB", "1.5 GB", "4096", "80%", "12.5%/ranks"},
                         [](const std::string& text) {
                           const std::size_t bytes = parse_budget(text, GiB, 4);
                           ASSERT_EQ(parse_size(std::to_string(bytes)), bytes);
                           ASSERT_FALSE(format_size(bytes).empty());
                         });
}

TEST(Fuzz, ResourceStrings) {
  const std::vector<candidate> devices{{"EPYC", "cpu", "opencl"},
                                       {"H100", "gpu", "cuda"},
                                       {"FPGA", "gpu", "opencl", "", false, false}};
  fuzz<device_not_found>(
      {"auto", "gpu:0", "cuda:rank=3", "name=h100", "/gpu/sycl/ref:device_id=0"},
      [&](const std::string& text) {
        ASSERT_TRUE(
            devices.at(select_device(text, devices, std::nullopt, variables()).index).has_usm);
      });
}

void read_soundly(const std::string& text) {
  for (const trace& t : read_recording(temporary_file{text}.path, {.details = true}).devices) {
    ASSERT_EQ(2 * t.details.size(), t.events.size() + t.closing_frees.size());
    if (t.peak_live_bytes < 1024 * GiB) {
      ASSERT_GE(simulate(t, {}, {.passes = 1}).peak_reserved_bytes, t.peak_live_bytes);
    }
  }
}

TEST(Fuzz, Tables) {
  fuzz<invalid_argument>(
      {"Thread,Time,Action,Pointer,Size,Stream\n1,0,allocate,0x100,1000,0\n1,0,allocate,0x900,24,"
       "1\n1,0,free,0x100,1000,1\n",
       "id;lower;upper;size\r\na;0;3;100\r\nb;2;9;200\r\n",
       "Action,Pointer,Size,Kind,Device,Alignment,Label,Version\nallocate,0x1,8,pinned,gpu:1,512,"
       "\"'"
       "a\"\"\\x0a\",1\nfree,0x1,8,pinned,gpu:1,,,1\n",
       "Action,Pointer,Size,Label\nbegin scope,,0,a\nallocate,0x1,8,\nend scope,,8,a\n"},
      read_soundly);
}

TEST(Fuzz, OtherProjectsFiles) {
  for (const char* name :
       {"profile.json", "snapshot.pickle", "umpire.jsonl", "umpire_reallocate.jsonl"})
    fuzz<invalid_argument>({sample(name)}, read_soundly);
}

}  // namespace
}  // namespace cistern::core
