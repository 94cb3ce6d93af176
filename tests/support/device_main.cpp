#include "support/device.hpp"

namespace cistern {
namespace {

// Under CISTERN_CHECK=1 the whole suite doubles as a set of correct programs.
class no_findings final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(check_memory(), std::vector<std::string>{});
  }
};

// Compiling or loading a kernel may wait for a stalled queue, so it is done first.
void load_kernels() {
  const queue q{device{}};
  buffer<int> values{q, 64, 0x01020304};
  if (variable_is_set("STAND_IN_CARD")) return;  // the others would have every test skipped
  {
    const stall briefly{q, 1ms};
  }
  write(q, values.data(), 32, 1);
  transcribe(q, values.data(), values.data() + 32, 32);
  q.wait();
  read(values.data());
}

}  // namespace
}  // namespace cistern

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(
      std::make_unique<cistern::no_findings>().release());
  // The library falls back to slabs, but a run that was meant to test virtual backing must not.
  const char* const asked = std::getenv("CISTERN_BACKING");
  if (asked != nullptr && std::string_view{asked} != "slabs" &&
      cistern::default_pool(cistern::device{}).backing() != cistern::backing::virtual_memory) {
    std::puts("skipped: this device has no virtual memory");
    return 77;
  }
  cistern::load_kernels();
  return RUN_ALL_TESTS();
}
