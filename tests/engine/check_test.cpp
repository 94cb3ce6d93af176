// Check mode. The tests in debug/ repeat its main findings on a real device.
#include "support/engine.hpp"

namespace cistern::engine {
namespace {

class CheckedPool : public engine_test {
protected:
  CheckedPool() { configure({.check = true}); }

  std::string only_finding() {
    gpu.commands.run_all();
    const std::vector<std::string> found = findings();
    EXPECT_EQ(found.size(), 1U);
    return found.empty() ? "" : found.front();
  }
};

TEST_F(CheckedPool, FindsAWriteThatIsSubmittedJustAfterTheFree) {
  void* const block = allocate(KiB, kind::device, {.label = "stale"});
  write(*q, block, KiB, 1);
  deallocate(block);
  write(*q, block, 4, 2);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "write after free, at byte 0", only_finding());
}

TEST_F(CheckedPool, BlamesAnOverrunByOneRowOnTheRightArray) {
  constexpr std::size_t row = 256 * sizeof(double);
  auto* const grid = static_cast<std::byte*>(allocate(256 * row, kind::device, {.label = "grid"}));
  void* const neighbour = allocate(256 * row, kind::device, {.label = "neighbour"});
  write(*q, grid + 257 * row - sizeof(double), sizeof(double), 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "grid", only_finding());
  deallocate(grid);
  deallocate(neighbour);
}

TEST_F(CheckedPool, ReportsALeakAfterTheNameOfItsFileIsGone) {
  auto pool = make_pool({.check = true});
  engine::allocate(*pool, *q, 33, {.place = {std::string(40, 'p').c_str(), 7}});
  pool.reset();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, std::string(40, 'p') + ":7", only_finding());
}

}  // namespace
}  // namespace cistern::engine
