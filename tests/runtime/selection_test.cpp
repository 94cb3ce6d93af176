#include "engine/selection.hpp"

#include "base/options.hpp"
#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

const std::vector<candidate>& workstation() {
  static const std::vector<candidate> devices{
      {"Xeon Gold", "cpu", "opencl"},                   // 0
      {"UHD Graphics", "gpu", "opencl", "", true},      // 1
      {"Arc A770", "gpu", "opencl"},                    // 2
      {"UHD Graphics", "gpu", "level_zero", "", true},  // 3
      {"Arc A770", "gpu", "level_zero"},                // 4
      {"Old FPGA", "accelerator", "opencl", "", false, false}};
  return devices;
}

const std::vector<candidate>& cluster_node() {
  static const std::vector<candidate> devices{{"EPYC", "cpu", "opencl"},
                                              {"NVIDIA H100", "gpu", "cuda", "a"},
                                              {"NVIDIA H100", "gpu", "cuda", "b"},
                                              {"NVIDIA H100", "gpu", "cuda", "c"},
                                              {"Display", "gpu", "opencl", "d", true},
                                              {"H100 by another name", "gpu", "opencl", "b"}};
  return devices;
}

std::size_t chosen(std::string_view resource, machine devices,
                   const environment& env = variables()) {
  return select_device(resource, devices, std::nullopt, env).index;
}

TEST(Selection, ListsEachCardOnceWithTheDiscreteOneFirst) {
  std::vector<candidate> devices = workstation();
  for (int turn = 0; turn < 6; ++turn) {
    std::ranges::rotate(devices, devices.begin() + 1);
    std::string list;
    for (const auto& [i, resource] : list_devices(devices)) {
      list += resource + '=' + devices[i].name + '/' + devices[i].backend + ' ';
      if (devices[i].has_usm) {
        EXPECT_EQ(chosen(resource, devices), i);
      }
    }
    EXPECT_EQ(list,
              "gpu:0=Arc A770/level_zero gpu:1=UHD Graphics/level_zero cpu:0=Xeon Gold/opencl "
              "accelerator:0=Old FPGA/opencl ");
  }
  EXPECT_EQ(list_devices(cluster_node()).size(), 5U);
}

TEST(Selection, ACardThatTwoRuntimesLeadToCountsOnceAndTheFirstRuntimeIsPreferred) {
  const candidate by_driver{"NVIDIA H100", "gpu", "cuda", "a", false, true, "driver"};
  const candidate by_sycl{"NVIDIA H100", "gpu", "cuda", "a"};
  const candidate cpu{"EPYC", "cpu", "opencl"};

  const std::vector driver_first{by_driver, cpu, by_sycl};
  EXPECT_EQ(list_devices(driver_first).size(), 2U);
  EXPECT_EQ(chosen("auto", driver_first), 0U);
  EXPECT_EQ(chosen("sycl", driver_first), 2U);
  EXPECT_EQ(chosen("/gpu/sycl", driver_first), 2U);
  EXPECT_EQ(chosen("sycl", driver_first, variables({{"CISTERN_DEVICE", "cpu"}})), 1U);

  // A program with SYCL kernels cannot run them on a card that SYCL does not reach.
  const std::vector sycl_first{cpu, by_driver};
  EXPECT_EQ(chosen("auto", sycl_first), 0U);
  EXPECT_EQ(chosen("gpu", sycl_first), 1U);
}

TEST(Selection, UnderstandsEveryFormOfString) {
  const std::map<std::string, std::size_t> expected{{"auto", 4},
                                                    {" G P U : 1 ", 3},
                                                    {"CPU", 0},
                                                    {"opencl:gpu", 2},
                                                    {"gpu:OpenCL:1", 1},
                                                    {"Level-Zero", 4},
                                                    {"uhd graph", 3},
                                                    {"name=770", 4},
                                                    {"2", 0},
                                                    {"/cpu/sycl", 0},
                                                    {"/gpu/sycl/ref", 1},
                                                    {"/gpu/sycl/ref:device_id=1", 2},
                                                    {"/GPU/sycl/gen: device_id = 3", 4}};
  for (const auto& [resource, index] : expected)
    EXPECT_EQ(chosen(resource, workstation()), index) << resource;
}

TEST(Selection, NamesTheFaultAndListsTheDevices) {
  const std::map<std::string, std::string> faults{
      {"", "empty"},
      {"gpu:2", "last that matches is 1"},
      {"gpu:-1", "'-1'"},
      {"gpu:", "index"},
      {"cuda", "no device matches"},
      {"gpu:cpu", "more than one type"},
      {"gpu:0:rank", "both"},
      {"fpga", "no unified shared memory"},
      {"gpu:speed=9", "'speed' is not an option"},
      {"/gpu/sycl:device_id=abc", "'abc'"},
      {"/gpu/sycl:device_id=-1", "'-1'"},
      {"/gpu/sycl:device_id=4", "last that matches is 3"},
      {"/gpu/sycl:colour=red", "'colour'"},
      {"/tpu/sycl", "/gpu/sycl"},
      {"/gpu/cuda/ref", "/gpu/sycl"},
      {"gpu:99999999999999999999", "index"}};
  for (const auto& fault : faults) {
    expect_error<device_not_found>([&] { return chosen(fault.first, workstation()); },
                                   {fault.second, "gpu:0  Arc A770", "cpu:0"});
  }
}

TEST(Selection, AnExplicitGpuNeverFallsBackToTheCpu) {
  const std::vector<candidate> laptop{{"Core i7", "cpu", "opencl"}};
  EXPECT_EQ(chosen("auto", laptop), 0U);
  EXPECT_THROW(chosen("gpu", laptop, variables({{"CISTERN_DEVICE", "cpu"}})), device_not_found);
  expect_error<device_not_found>([] { return chosen("auto", {}); }, {"There is no device"});
}

TEST(Selection, OnlyAutoHonoursTheEnvironment) {
  const auto env = variables({{"CISTERN_DEVICE", "cpu"}});
  EXPECT_EQ(chosen("Auto", workstation(), env), 0U);
  EXPECT_EQ(chosen("gpu", workstation(), env), 4U);
  expect_error<device_not_found>(
      [] { return chosen("auto", workstation(), variables({{"CISTERN_DEVICE", "gpu:7"}})); },
      {"CISTERN_DEVICE"});
}

TEST(Selection, RanksSpreadOverTheBestDevices) {
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    for (std::size_t rank = 0; rank < 6; ++rank) {
      const auto env = variables({{name, std::to_string(rank)}});
      EXPECT_EQ(chosen("gpu:rank", cluster_node(), env), 1 + rank % 3);
      EXPECT_EQ(chosen("rank", cluster_node(), env), 1 + rank % 3);
    }
  }
  EXPECT_EQ(chosen("rank", cluster_node()), 1U);
  EXPECT_EQ(chosen("gpu:rank=2", cluster_node()), 3U);
  EXPECT_EQ(
      chosen("rank", cluster_node(), variables({{"SLURM_LOCALID", "0"}, {"MPI_LOCALRANKID", "1"}})),
      2U);
  const choice passed_in =
      select_device("gpu", cluster_node(), 4, variables({{"SLURM_LOCALID", "0"}}));
  EXPECT_TRUE(passed_in.index == 2 && passed_in.by_rank);
  expect_error<device_not_found>(
      [] { return chosen("rank", cluster_node(), variables({{"SLURM_LOCALID", "x"}})); },
      {"SLURM_LOCALID"});
}

TEST(Environment, CountsTheRanksOnThisNode) {
  EXPECT_EQ(local_rank_count(variables({{"MPI_LOCALNRANKS", "4"}})), 4U);
  EXPECT_EQ(local_rank_count(
                variables({{"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}, {"SLURM_NODEID", "1"}})),
            4U);
  EXPECT_EQ(local_rank_count(
                variables({{"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}, {"SLURM_NODEID", "2"}})),
            3U);
  EXPECT_EQ(local_rank_count(variables()), std::nullopt);
  expect_error<invalid_argument>(
      [] { return options::check.read(variables({{"CISTERN_CHECK", "maybe"}})); },
      {"CISTERN_CHECK: 'maybe'"});
}

TEST(Sizes, AreParsedExactly) {
  const std::map<std::string, std::size_t> sizes{{"0", 0},
                                                 {"4096", 4096},
                                                 {"512MiB", 512 * MiB},
                                                 {" 1.5 GB ", 1'500'000'000},
                                                 {"2g", 2 * GiB},
                                                 {".5kib", 512},
                                                 {"18446744073709551615", unlimited}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(parse_size(text), bytes) << text;
  for (const char* bad : {"", "-1", "1.5", "1,5GB", "1.2.3M", "GiB", "5 parsecs", "1e9", "16384PiB",
                          "18446744073709551616", "1 0"}) {
    expect_error<invalid_argument>([&] { return parse_size(bad); }, {"not a size"});
  }
  EXPECT_EQ(parse_budget("12.5 %", 800), 100U);
  EXPECT_EQ(parse_budget("50%", 800, 4), 400U);
  EXPECT_EQ(parse_budget("50% / Ranks", 800, 4), 100U);
  EXPECT_THROW(parse_budget("101%", 800), invalid_argument);
  EXPECT_EQ(format_size(1536 * MiB), "1.50 GiB");
}

}  // namespace
}  // namespace cistern::core
