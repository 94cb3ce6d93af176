// Queues and contexts that come and go.
#include <unistd.h>

#include <fstream>

#include "support/device.hpp"

namespace cistern {
namespace {

sycl::queue new_plain_queue() {
  return sycl::queue{device{}.sycl_context(), device{}.sycl_device(),
                     sycl::property::queue::in_order{}};
}

TEST(Lifetime, TheOutOfMemoryCallbackMayUseAnyNumberOfNewQueues) {
  for (const int queues : {32, 33, 100}) {
    const sycl::queue mine = new_plain_queue();
    char* held = nullptr;
    const auto relieve = [&](std::size_t /*bytes*/) {
      for (int i = 0; i < queues; ++i) {
        const sycl::queue brief = new_plain_queue();
        deallocate(brief, allocate<char>(brief, 1));
      }
      deallocate(device{}.default_queue(), std::exchange(held, nullptr));
      return true;
    };
    const pool tight{mine, kind::device, {.budget = 32 * MiB, .on_out_of_memory = relieve}};
    held = tight.allocate<char>(mine, 20 * MiB);
    char* const block = tight.allocate<char>(mine, 20 * MiB);
    EXPECT_TRUE(held == nullptr && lookup(block));
    deallocate(mine, block);
  }
}

// An address stays in a pool for as long as its slab does.
bool is_still_pooled(const void* freed) {
  try {
    used_on(device{}.default_queue(), freed);
    return false;
  } catch (const error&) {
    return true;
  }
}

const void* use_a_context_once(const sycl::queue& q) {
  char* const block = allocate<char>(q, 8 * MiB);
  deallocate(q, block);
  return block;
}

TEST(Lifetime, ThePoolsOfADeadContextGoWhenAnotherIsMet) {
  if (is_adaptivecpp) GTEST_SKIP() << "its contexts share one pool";
  const void* const freed = use_a_context_once(queue_in_own_context());
  ASSERT_TRUE(is_still_pooled(freed));
  const queue next{queue_in_own_context()};
  EXPECT_FALSE(is_still_pooled(freed));
}

TEST(Lifetime, AContextsPoolsCanBeReleasedAtOnce) {
  const sycl::queue q = queue_in_own_context();
  const buffer<int> kept{q, 1, 5};
  use_a_context_once(q);
  const std::size_t before = default_pool(q).stats().reserved_bytes;
  EXPECT_GE(release_pools(q.get_context()), 8 * MiB);
  EXPECT_LE(default_pool(q).stats().reserved_bytes, before - 8 * MiB);
  EXPECT_EQ(kept.get(0), 5);
}

std::size_t resident_bytes() {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::ifstream{"/proc/self/statm"} >> mapped >> resident;
  return resident * static_cast<std::size_t>(getpagesize());
}

// A queue's error handler lives as long as the queue. What the runtime keeps of one, some 30 KiB,
// can outlive both.
TEST(Lifetime, ShortLivedQueuesAreLetGo) {
  const auto token = std::make_shared<int>();
  const auto resident_after = [&](int queues) {
    for (int i = 0; i < queues; ++i) {
      const queue brief{device{}, {.on_error = [token](const std::exception_ptr&) {}}};
      deallocate(brief, allocate<char>(brief, KiB));
    }
    return resident_bytes();
  };
  const std::size_t before = resident_after(200);
  const std::size_t after = resident_after(2000);
  if (!variable_is_set("CISTERN_CHECK")) {  // whose quarantine holds them
    EXPECT_LT(token.use_count(), 200);
    EXPECT_LT(after, before + 16 * MiB);
  }
}

}  // namespace
}  // namespace cistern
