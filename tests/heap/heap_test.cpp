#include "heap/heap.hpp"

#include <random>

#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

block& take(heap& h, std::size_t size) {
  h.prepare();
  return h.carve(*h.find(size, size_class::large), size);
}

void give(heap& h, range memory, address origin) {
  h.prepare();
  h.free(h.add({memory, origin}));
}

TEST(Heap, JoinsRangesOfOneOriginOnly) {
  heap h;
  give(h, {MiB, MiB}, 1);
  give(h, {3 * MiB, MiB}, 1);
  give(h, {4 * MiB, MiB}, 2);
  EXPECT_EQ(h.find(2 * MiB, size_class::large), nullptr);
  give(h, {2 * MiB, MiB}, 1);
  EXPECT_EQ(h.free_blocks().largest(), 3 * MiB);
  h.validate();
}

TEST(Heap, FillsHolesBeforeTheTail) {
  heap h;
  give(h, {MiB, 10 * KiB}, 1);
  block& hole = take(h, 8 * KiB);
  take(h, KiB);
  h.free(hole);
  EXPECT_EQ(take(h, KiB).start, MiB);  // although the tail fits exactly
}

TEST(Heap, SizeClassesKeepToTheirOwnSegments) {
  heap h;
  h.prepare();
  h.free(h.add({{MiB, MiB}, 1, size_class::small}));
  EXPECT_NE(h.find(KiB, size_class::small), nullptr);
  EXPECT_EQ(h.find(KiB, size_class::large), nullptr);
}

TEST(Heap, MergedBlocksKeepTheLatestEpoch) {
  heap h;
  give(h, {MiB, 2 * KiB}, 1);
  block& a = take(h, KiB);
  block& b = take(h, KiB);
  a.epoch = 3;
  b.epoch = 7;
  h.free(b);
  EXPECT_EQ(h.free(a).epoch, 7U);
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
        h.free(*chosen);
      }
      chosen = taken.back();
      taken.pop_back();
    }
  }
  h.validate();
}

}  // namespace
}  // namespace cistern::core
