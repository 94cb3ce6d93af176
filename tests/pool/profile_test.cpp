// What any pool must do, on each driver's rules. The simulated driver throws at a call that breaks
// one.
#include <random>

#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

class ProfileConformance : public testing::TestWithParam<std::tuple<const char*, bool>> {
protected:
  static driver_profile rules() {
    driver_profile p = driver_profile::named(std::get<0>(GetParam()));
    p.capacity = 16 * GiB;
    return p;
  }

  std::shared_ptr<simulated_memory> driver = std::make_shared<simulated_memory>(rules());
  std::shared_ptr<suballocator> blocks = std::make_shared<suballocator>(
      driver, pool_settings{.virtual_backing = std::get<1>(GetParam()), .lead_in = granule});
  client a{*blocks};
};

INSTANTIATE_TEST_SUITE_P(, ProfileConformance,
                         testing::Combine(testing::Values("cuda", "level-zero", "hip"),
                                          testing::Bool()));

TEST_P(ProfileConformance, BlocksOfAnySizeAreAlignedDisjointAndAllGoBack) {
  std::mt19937_64 random{1};
  std::map<address, std::size_t> live;
  for (int i = 0; i < 2000; ++i) {
    const std::size_t bytes = 1 + random() % (GiB >> random() % 24);
    const std::size_t alignment = granule << random() % 12;
    const auto block = live.emplace(a.allocate(bytes, alignment), bytes).first;
    ASSERT_EQ(block->first % alignment, 0U);
    ASSERT_TRUE(std::next(block) == live.end() || block->first + bytes <= std::next(block)->first);
    ASSERT_TRUE(block == live.begin() ||
                std::prev(block)->first + std::prev(block)->second <= block->first);
    if (live.size() > 20) {
      ASSERT_TRUE(
          a.free(live.extract(std::next(live.begin(), static_cast<long>(random() % 20))).key()));
    }
  }
  for (const auto& [start, bytes] : live) a.free(start);
  blocks->cached.trim(0);
  EXPECT_EQ(driver->in_use(), 0U);
}

TEST_P(ProfileConformance, ThePoolStopsAtTheCardsSize) {
  std::size_t granted = 0;
  expect_error<out_of_memory>(
      [&] {
        for (;; ++granted) a.allocate(1000 * MiB);
      },
      {"driver has no more"});
  EXPECT_EQ(granted, 16U);
}

TEST_P(ProfileConformance, OnlyARealLimitOnOneAllocationIsKept) {
  EXPECT_NE(a.cycle(3 * GiB), 0U);
  if (rules().true_largest == unlimited) {
    EXPECT_NE(a.cycle(6 * GiB), 0U);
    return;
  }
  const std::array halves{a.allocate(3 * GiB), a.allocate(3 * GiB)};
  for (const address half : halves) a.free(half);
  expect_error<out_of_memory>([&] { return a.allocate(5 * GiB); }, {"limit for one allocation"});
}

}  // namespace
}  // namespace cistern::core
