// A card that both NVIDIA's driver and SYCL lead to. This comes last, since it starts SYCL.
#include "device/cuda_fixture.hpp"

namespace cistern::cli {
namespace {

using TwoRuntimes = on_driver;

TEST_F(TwoRuntimes, ACardIsListedOnceHasOneBudgetAndItsBlocksServeBoth) {
  engine::process& all = engine::process::get();
  if (!core::can_select("cuda", all.hardware.through_sycl().candidates, std::nullopt))
    GTEST_SKIP() << "SYCL does not reach the card";
  EXPECT_EQ(std::ranges::count(all.hardware.all().list(), "cuda", &device_info::backend),
            std::ssize(on_cuda::find_cards().cards));

  device_state& through_sycl = all.open(fmt::format("sycl:cuda:{}", on.facts.ordinal));
  const queue theirs = make_queue(through_sycl);
  on.memory.trim(kind::device, 0);
  on.set_budget(64 * MiB);
  {
    const array<word> ours{q, 10 * MiB};
    EXPECT_THROW((array<word>{theirs, 10 * MiB}), out_of_memory);
    engine::used_on(*theirs, ours.data());
    rig::of(through_sycl).launch(*theirs, kernels::stamp{ours.data(), 4, 7, nullptr, 0});
    q->follow(*theirs);
    EXPECT_EQ(ours.get(0), 7U);
  }
  EXPECT_NO_THROW((array<word>{theirs, 10 * MiB}));
  on.set_budget({});
}

}  // namespace
}  // namespace cistern::cli
