// What reaches DPC++'s runtime of the advice about a block. A CPU device then ignores it.
#include <dlfcn.h>

#include "support/device.hpp"

#ifndef CISTERN_TEST_ADAPTIVECPP
namespace {

using advice_list = std::vector<std::pair<const void*, ur_usm_advice_flags_t>>;
advice_list* advice_seen = nullptr;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] ur_result_t urEnqueueUSMAdvise(
    ur_queue_handle_t queue, const void* start, size_t size, ur_usm_advice_flags_t advice,
    ur_event_handle_t* event) {
  if (advice_seen != nullptr) advice_seen->emplace_back(start, advice);
  const auto real = reinterpret_cast<decltype(&urEnqueueUSMAdvise)>(dlsym(RTLD_NEXT, __func__));
  return real(queue, start, size, advice, event);
}

namespace cistern {
namespace {

class Advice : public testing::Test {
protected:
  Advice() { advice_seen = &seen_; }
  ~Advice() override { advice_seen = nullptr; }

  advice_list since_last_time() {
    q.wait();
    return std::exchange(seen_, {});
  }

  const queue q{device{}};

private:
  advice_list seen_;
};

TEST_F(Advice, AFreeWithdrawsEachHintOnce) {
  int* const block = allocate<int>(q, 1024, kind::shared);
  const view<int, kind::shared> part{block + 8, 8};
  for (const advice hint : {advice::read_mostly, advice::prefer_device, advice::read_mostly})
    advise(q, part, hint);
  EXPECT_EQ(since_last_time().size(), 3U);
  deallocate(queue{device{}}, block);
  EXPECT_EQ(since_last_time(), (advice_list{{block, UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY},
                                            {block, UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION}}));
  deallocate(q, allocate<int>(q, 1024, kind::shared));
  EXPECT_EQ(since_last_time(), advice_list{});
}

TEST_F(Advice, NoneStaysBehindAContainerOrABlockThatShrinks) {
  const void* start = nullptr;
  {
    buffer<int, kind::shared> table{q, 1024};
    advise(q, table, advice::accessed_by_host);
    start = table.data();
  }
  EXPECT_EQ(since_last_time().back(),
            (advice_list::value_type{start, UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST}));

  int* const block = allocate<int>(q, 4096, kind::shared);
  advise(q, view<int, kind::shared>{block, 4096}, advice::read_mostly);
  int* const smaller = reallocate(q, block, 16);
  EXPECT_EQ(since_last_time().back(),
            (advice_list::value_type{block, UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY}));
  deallocate(q, smaller);
}

}  // namespace
}  // namespace cistern
#endif
