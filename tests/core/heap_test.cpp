#include "heap/heap.hpp"

#include <random>

#include "fixtures.hpp"

namespace cistern::core {
namespace {

block& take(heap& h, std::size_t size) {
  h.prepare();
  return h.carve(*h.find(size), size);
}

void give(heap& h, range memory, address origin) {
  h.prepare();
  h.release(h.add(memory, origin));
}

TEST(Heap, JoinsRangesOfOneOriginOnly) {
  heap h;
  give(h, {MiB, MiB}, 1);
  give(h, {3 * MiB, MiB}, 1);
  give(h, {4 * MiB, MiB}, 2);
  EXPECT_EQ(h.find(2 * MiB), nullptr);
  give(h, {2 * MiB, MiB}, 1);
  EXPECT_EQ(h.free_blocks().largest(), 3 * MiB);
  h.validate();
}

TEST(Heap, FillsHolesBeforeTheTail) {
  heap h;
  give(h, {MiB, 10 * KiB}, 1);
  block& hole = take(h, 8 * KiB);
  take(h, KiB);
  h.release(hole);
  EXPECT_EQ(take(h, KiB).start, MiB);  // although the tail fits exactly
}

// Holes of these sizes in address order, with a taken block after each, and then a tail.
std::vector<address> make_holes(heap& h, const std::vector<std::size_t>& sizes) {
  give(h, {MiB, GiB}, 1);
  std::vector<block*> blocks;
  for (const std::size_t size : sizes) {
    blocks.push_back(&take(h, size));
    take(h, granule);
  }
  std::vector<address> starts;
  starts.reserve(blocks.size());
  for (block* b : blocks) starts.push_back(h.release(*b).start);
  return starts;
}

TEST(Heap, GoingLowPrefersAnEarlyHoleToATightOne) {
  heap h;
  const auto holes = make_holes(h, {MiB, 9 * MiB, 4 * MiB});
  EXPECT_EQ(h.find(4 * MiB)->start, holes[2]);
  EXPECT_EQ(h.find_low(4 * MiB)->start, holes[1]);
  EXPECT_TRUE(h.find_low(10 * MiB)->is_tail());
  EXPECT_EQ(h.find_low(GiB), nullptr);
}

TEST(Heap, GoingLowSparesARoomyHoleWhileManyFitBetter) {
  heap h;
  std::vector<std::size_t> sizes(9, 4 * MiB);
  sizes[0] = 100 * MiB;
  const auto holes = make_holes(h, sizes);
  EXPECT_EQ(h.find_low(4 * MiB)->start, holes[1]);
}

TEST(Heap, GoingLowLooksPastHolesThatAreSlightlyTooSmall) {
  heap h;
  std::vector<std::size_t> sizes(20, 4 * MiB);
  sizes.push_back(5 * MiB);
  const auto holes = make_holes(h, sizes);
  EXPECT_EQ(h.find_low(4 * MiB + granule)->start, holes.back());
}

TEST(Heap, MergedBlocksKeepTheLatestStamp) {
  heap h;
  give(h, {MiB, 2 * KiB}, 1);
  block& a = take(h, KiB);
  block& b = take(h, KiB);
  a.stamp = 3;
  b.stamp = 7;
  h.release(b);
  EXPECT_EQ(h.release(a).stamp, 7U);
}

TEST(Heap, ValidationNoticesDamage) {
  heap h;
  give(h, {MiB, MiB}, 1);
  take(h, KiB).size += granule;
  EXPECT_THROW(h.validate(), std::logic_error);
}

TEST(Heap, FindsEveryInteriorAddressThroughRandomChanges) {
  heap h;
  give(h, {MiB, GiB}, 1);
  std::mt19937_64 random{1};
  std::vector<block*> taken;
  for (int step = 0; step < 20000; ++step) {
    taken.push_back(&take(h, granule * (1 + random() % 64)));
    block*& chosen = taken[random() % taken.size()];
    const address inside = chosen->start + random() % chosen->size;
    ASSERT_EQ(h.containing(inside), chosen);
    if (random() % 5 < 2) {
      h.prepare();
      if (random() % 8 == 0) {
        h.remove(*chosen);
        ASSERT_EQ(h.containing(inside), nullptr);
      } else {
        h.release(*chosen);
      }
      chosen = taken.back();
      taken.pop_back();
    }
  }
  h.validate();
}

}  // namespace
}  // namespace cistern::core
