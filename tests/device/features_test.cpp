// Transfers, spilling, sleep, sharing, graphs and check mode, on any device.
#include "base/finally.hpp"
#include "device/fixture.hpp"
#include "engine/memory/graph_state.hpp"
#include "engine/memory/sharing.hpp"
#include "engine/memory/spillable_block.hpp"

namespace cistern::cli {
namespace {

using Features = on_device;

TEST_F(Features, CopiesBetweenAllKindsKeepTheirOrderBehindARunningKernel) {
  for (const std::size_t count : {std::size_t{3}, 100 * KiB + 1, 3 * MiB}) {
    const std::vector<word> sent = counting(count, 7);
    std::deque<array<word>> stops;
    for (const kind memory : {kind::device, kind::pinned, kind::pinned, kind::shared, kind::device,
                              kind::device, kind::host, kind::shared, kind::device})
      stops.emplace_back(q, count, memory).fill(0);
    copy(*q, part_of(sent, count), stops.front());
    stall(*q);
    for (std::size_t i = 1; i < stops.size(); ++i)
      engine::copy(*q, {stops[i - 1], stops[i]}, nullptr, engine::completion::later);
    EXPECT_EQ(stops.back().to_vector(), sent);
  }
}

// There are enough of them to fill any buffer, and each reuses the source of the one before.
TEST_F(Features, SmallUploadsBehindARunningKernelKeepWhatTheirSourceHeld) {
  const std::vector<word> expected = counting(2 * MiB);
  const array<word> block{q, expected.size()};
  for (const std::size_t most : {std::size_t{50}, 60 * KiB}) {
    std::vector<word> source(most);
    block.fill(0);
    stall(*q);
    std::size_t done = 0;
    for (std::size_t n = 1; n < 1200 && done + most < expected.size(); ++n) {
      const std::size_t count = 1 + n * 7919 % most;
      std::copy_n(&expected[done], count, source.begin());
      copy(*q, part_of(source, count), part_of(block, count, std::exchange(done, done + count)));
    }
    EXPECT_EQ(block.to_vector(0, done), counting(done));
  }
}

TEST_F(Features, BoxesOfNarrowAndWideRowsCrossEveryWay) {
  for (const extent box : {extent{3, 40, 2}, extent{200, 30, 1}, extent{200, 700, 2}}) {
    const layout spread{
        .offset = 5, .row_pitch = box.x + 9, .slice_pitch = (box.x + 9) * (box.y + 1)};
    const std::size_t room = spread.slice_pitch * box.z + 5;
    const std::vector<word> source = counting(room);
    const array<word> first{q, room};
    const array<word> pinned{q, room, kind::pinned};
    const array<word> second{q, room};
    const array<word> packed{q, box.x * box.y * box.z};
    std::vector<word> back(room);
    const auto move = [&](region from, layout at, region to, layout there) {
      engine::copy_box(*q, {from, at, to, there, box, sizeof(word)}, nullptr,
                       engine::completion::all);
    };
    move(part_of(source, room), spread, first, spread);
    move(first, spread, pinned, {});
    move(pinned, {}, second, spread);
    move(second, spread, packed, {});
    move(packed, {}, part_of(back, room), spread);

    std::vector<word> expected(room);
    for (std::size_t row = 0; row < box.y * box.z; ++row) {
      const std::size_t start =
          5 + row % box.y * spread.row_pitch + row / box.y * spread.slice_pitch;
      std::copy_n(&source[start], box.x, &expected[start]);
    }
    EXPECT_EQ(back, expected);
  }
}

TEST_F(Features, ABatchGoesUpAndComesDown) {
  const std::vector<word> sent = counting(300 * KiB);
  std::vector<word> back(sent.size());
  const array<word> block{q, sent.size()};
  std::vector<engine::piece> up;
  std::vector<engine::piece> down;
  for (std::size_t first = 0, count = 1; first < sent.size();
       first += count, count += count / 8 + 1) {
    count = std::min(count, sent.size() - first);
    up.push_back({part_of(sent, count, first), part_of(block, count, first)});
    down.push_back({part_of(block, count, first), part_of(back, count, first)});
  }
  engine::copy_batch(*q, up, nullptr);
  engine::copy_in_background(*q, down, nullptr).get();
  EXPECT_EQ(back, sent);
}

TEST_F(Features, ARangeThatIsPinnedInPartCanBeCopied) {
  const std::vector<word> sent = counting(MiB);
  const array<word> block{q, sent.size()};
  const void* const pinned = engine::pin(*q, part_of(sent, sent.size() / 2));
  const core::finally unpin{[&] { engine::unpin(*q, pinned); }};
  copy(*q, part_of(sent, sent.size()), block);
  EXPECT_EQ(block.to_vector(), sent);
  const bool did_pin =
      engine::process::get().pins.pinned_part_of({core::address_of(pinned), 1}).size != 0;
  EXPECT_TRUE(did_pin || on.info.backend != "cuda");
}

TEST_F(Features, SpilledBlocksComeBackWithWhatLateKernelsWrote) {
  const auto small = plain_pool(16 * MiB);
  std::vector<std::shared_ptr<engine::spillable_block>> tiles;
  stall(*q);
  for (word number = 0; number < 8; ++number) {
    const auto& tile = tiles.emplace_back(engine::spillable_block::create(*q, *small, 4 * MiB, {}));
    write(*q, tile->hold(*q, true), MiB, number);
    tile->let_go(*q);
  }
  EXPECT_TRUE(tiles.front()->is_spilled());
  for (word number = 0; number < 8; ++number) {
    std::vector<word> back(MiB);
    copy(*other, {tiles[number]->hold(*other, false), 4 * MiB}, part_of(back, MiB));
    tiles[number]->let_go(*other);
    EXPECT_EQ(back, std::vector<word>(MiB, number));
  }
}

TEST_F(Features, ASleepingPoolLeavesTheCardAndWakesWithItsContents) {
  if (!on.info.virtual_memory) GTEST_SKIP() << "no virtual memory";
  const auto pages = plain_pool({}, backing::virtual_memory);
  const array<word> block{q, *pages, 16 * MiB};
  stall(*q);
  write(*q, block.data(), block.size(), 5);
  const std::size_t before = on.free_bytes().value_or(0);
  pages->sleep.suspend();
  EXPECT_TRUE(on.is_cpu || on.free_bytes() >= before + 48 * MiB);
  pages->sleep.resume();
  EXPECT_EQ(block.to_vector(), std::vector<word>(block.size(), 5));
}

TEST_F(Features, AGraphKeepsItsTemporariesFromOtherWork) {
  if (!runtime.has_graphs(on)) GTEST_SKIP() << "no graphs";
  const auto blocks = plain_pool();
  const array<float> sum{q, *blocks, KiB};
  sum.fill(0)->wait();
  for (const bool has_graph_memory : {true, false}) {
    const auto memory = has_graph_memory ? engine::graph_state::create(*q) : nullptr;
    std::optional<array<float>> earlier{std::in_place, q, *blocks, KiB};
    std::set<const float*> in_graph{earlier->data()};
    const auto replay = runtime.record(q, [&] {
      runtime.launch(*q, kernels::add_one{sum.data(), earlier->data(), KiB});
      earlier.reset();
      const array<float> temporary{q, *blocks, has_graph_memory ? 9 * MiB : KiB};
      in_graph.insert(temporary.data());
      runtime.launch(*q, kernels::add_one{sum.data(), temporary.data(), KiB});
    });
    for (int i = 0; i < 3; ++i) {
      const array<float> small{q, *blocks, KiB};
      const array<float> large{q, *blocks, 9 * MiB};
      EXPECT_FALSE(in_graph.contains(small.data()) || in_graph.contains(large.data()));
      replay();
    }
    q->synchronize();
  }
  EXPECT_EQ(sum.to_vector(), std::vector<float>(KiB, 12));
}

TEST_F(Features, CheckModeFindsAKernelsOverrunAndItsWriteAfterFree) {
  const auto checked = make_pool(on, {.check = true});
  word* const gone = array<word>{q, *checked, 100}.data();
  const array<word> block{q, *checked, 100};
  write(*q, block.data(), 101, 1);
  write(*q, gone, 1, 1);
  q->drain();
  testing::internal::CaptureStderr();
  const std::vector<std::string> findings = engine::process::get().check_memory();
  testing::internal::GetCapturedStderr();
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_TRUE(findings[0].starts_with("write after free, at byte 0"));
  EXPECT_TRUE(findings[1].starts_with("write past the end, at byte 400"));
}

// The other process is this program again, and finds the handle in its environment.
TEST_F(Features, AnotherProcessWritesToAnExportedBlock) {
  if (on.info.backend != "cuda" && on.info.backend != "level_zero") GTEST_SKIP() << "no sharing";
  if (const char* const text = std::getenv("TEST_HANDLE")) {
    std::vector<std::byte> handle;
    for (const std::string_view byte : core::split(text, ','))
      handle.push_back(static_cast<std::byte>(*core::to_unsigned(byte)));
    const engine::import_state imported{*q, handle};
    ASSERT_EQ(read(static_cast<word*>(imported.data())), 1U);
    return write(*q, imported.data(), imported.size() / sizeof(word), 2);
  }

  const auto blocks = plain_pool();
  const array<word> block{q, *blocks, 1000};
  block.fill(1);
  const engine::export_state exported{*q, block.data() + 400};
  std::string text;
  for (const std::byte b : exported.handle()) text += fmt::format(",{}", std::to_integer<int>(b));
  const std::string again = fmt::format(
      "TEST_HANDLE={} CISTERN_RECORD= /proc/{}/exe --gtest_output= "
      "--gtest_filter='*AnExportedBlock' >/dev/null",
      text.substr(1), getpid());
  ASSERT_EQ(std::system(again.c_str()), 0);  // NOLINT(bugprone-command-processor)
  EXPECT_TRUE(block.get(399) == 1 && block.get(400) == 2 && block.get(999) == 2);
  EXPECT_THROW((engine::import_state{*q, exported.handle()}), invalid_argument);
}

}  // namespace
}  // namespace cistern::cli
