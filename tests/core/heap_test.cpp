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
