#include <cistern/ndbuffer.hpp>

#include <random>

#include "support/device.hpp"

namespace cistern {
namespace {

template <class From, class To>
concept shaped_copy =
    requires(queue q) { copy_async(q, std::declval<From>(), std::declval<To>()); };
using plane = ndbuffer<int, 2>;

static_assert(std::is_trivially_copyable_v<ndview<int, 2>> &&
              std::is_convertible_v<ndview<int, 2>, strided_mdspan<const int, 2>> &&
              std::is_convertible_v<plane&, ndview<const int, 2>>);
static_assert(shaped_copy<const plane&, std::vector<int>&> && !shaped_copy<plane, plane&> &&
              !shaped_copy<plane&, const plane&> && !shaped_copy<plane&, std::vector<float>&>);

TEST(NdBuffers, AnExchangeAlongEachDimensionFillsEveryGhostCell) {
  const queue in_order{device{}};
  const queue out_of_order{
      sycl::queue{in_order.sycl_queue().get_context(), device{}.sycl_device()}};
  for (const auto& [q, order] : {std::pair{in_order, storage_order::row_major},
                                 std::pair{out_of_order, storage_order::column_major}}) {
    ndbuffer<int, 2, kind::shared> u{
        q, {3, 4}, {.ghosts = {1, 2}, .order = order, .row_alignment = 64}};
    copy(q, counting(12), u);
    for (const std::size_t r : {0U, 1U}) {
      std::vector<int> halo(2 * u.faces(r).lower.size());
      copy(q, u.faces(r), halo);
      std::ranges::rotate(halo, halo.begin() + std::ssize(halo) / 2);  // a periodic neighbour
      copy_async(q, halo, u.ghosts(r)).wait();
    }
    for (int i = -1; i < 4; ++i) {
      for (int j = -2; j < 6; ++j) EXPECT_EQ(u.view()(i, j), u.view()((i + 3) % 3, (j + 4) % 4));
    }
    EXPECT_THROW(copy(q, counting(17), u.ghosts(0)), out_of_range);
    EXPECT_THROW(std::ignore = u.faces(2), out_of_range);
  }
  const plane thin{in_order, {1, 4}, {.ghosts = {2, 0}}};
  EXPECT_THROW(std::ignore = thin.faces(0), out_of_range);
}

TEST(NdBuffers, AFlatRangeHasTheArraysOwnOrder) {
  const queue q{device{}};
  ndbuffer<int, 2, kind::shared> rows{q, {2, 3}, {.ghosts = {1, 2}}};
  ndbuffer<int, 2, kind::shared> columns{q, {2, 3}, {.order = storage_order::column_major}};
  copy(q, counting(6), rows);
  copy(q, rows, columns);
  EXPECT_TRUE(rows.view()(1, 0) == 3 && columns.view()(1, 0) == 3);
  EXPECT_EQ(&rows.view()(-1, -2), rows.data());
  EXPECT_EQ(rows.clone().to_vector(), counting(6));
  EXPECT_EQ(columns.to_vector(), (std::vector{0, 3, 1, 4, 2, 5}));
}

TEST(NdBuffers, TheFirstInteriorCellOfEveryRowIsAligned) {
  using triple = std::array<float, 3>;
  ndbuffer<triple, 3> u{queue{device{}}, {2, 3, 5}, {.ghosts = {1, 1, 3}, .row_alignment = 512}};
  for (const auto [i, j] : {std::array{-1, -1}, {0, 0}, {0, 1}, {2, 3}}) {
    const triple* const row = u.view({i, j, 0}, {1, 1, 5}).data_handle();
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(row) % 512, 0U);
  }
  fill(u.get_queue(), u.with_ghosts(), {1, 2, 3});
  EXPECT_EQ(u.to_vector(), std::vector(30, triple{1, 2, 3}));
}

TEST(NdBuffers, ShapesAndBoxesAreChecked) {
  const queue q{device{}};
  plane u{q, {4, 6}, {.ghosts = {0, 1}}};
  plane turned{q, {6, 4}};
  ndbuffer<int, 1> line{q, {4}};
  fill(q, u, 1);
  expect_error<out_of_range>([&] { return u.view({0, 6}, {1, 2}); }, {"dimension 1", "[-1, 7)"});
  expect_error<out_of_range>([&] { return u.view({-1, 0}, {1, 1}); }, {"dimension 0"});
  expect_error<out_of_range>([&] { return u.view({0, 0}, {SIZE_MAX, 1}); });
  expect_error<out_of_range>([&] { return copy(q, turned, u); }, {"6 x 4", "4 x 6"});
  expect_error<out_of_range>([&] { return copy(q, counting(25), u); }, {"25", "24"});
  expect_error<out_of_range>([&] { return plane{q, {-1, 2}}; }, {"-1"});
  expect_error<out_of_range>([&] { return plane{q, {1LL << 32, 1LL << 32}}; });
  expect_error<invalid_argument>([&] { return plane{q, {1, 1}, {.row_alignment = 24}}; });
  expect_error<invalid_argument>([&] { copy(q, u.view({0, 0}, {2, 2}), u.view({1, 1}, {2, 2})); });
  const md::mdspan<int, md::dextents<int, 2>, md::layout_left> too_long{turned.data(), 5, 5};
  expect_error<out_of_range>([&] { return fill(q, too_long, 2); }, {"past its block"});
  if (!is_adaptivecpp || on_gpu()) EXPECT_THROW(u.view()(0, 0), unsupported);

  copy(q, u.view({0, 5}, {4, 1}), line);
  EXPECT_EQ(line.to_vector(), std::vector(4, 1));
}

TEST(NdBuffers, AnEmptyOneDoesNothingGracefully) {
  const queue q{device{}};
  plane none{q, {0, 3}, {.ghosts = {0, 1}, .row_alignment = 64}};
  fill(q, none.with_ghosts(), 1).wait();
  copy(q, std::vector<int>{}, none).wait();
  EXPECT_TRUE(none.to_vector().empty() && plane{}.clone().size() == 0);
}

TEST(NdBuffers, AFillLargerThanItsSourceReachesEveryCellAndNoGhost) {
  const queue q = out_of_order_queue();
  plane u{q, {2501, 2001}, {.ghosts = {1, 1}}};
  fill(q, u.with_ghosts(), 0);
  fill(q, u, 0x01020304);
  std::vector<int> cells(u.with_ghosts().size());
  copy(q, u.with_ghosts(), cells);
  EXPECT_EQ(std::ranges::count(cells, 0x01020304), 2501 * 2001);
  EXPECT_EQ(u.to_vector(), std::vector(u.size(), 0x01020304));
}

TEST(NdBuffers, TransfersOfSeveralBoxesFollowABusyQueue) {
  for (const queue& q : {queue{device{}}, out_of_order_queue()}) {
    plane u{q, {4, 6}};
    ndbuffer<int, 2, kind::pinned> turned{q, {4, 6}, {.order = storage_order::column_major}};
    const stall held{q};
    write(q, u.data(), 24, 1, {held.event()});
    fill(q, u.view({1, 1}, {2, 2}), 2);
    copy(q, u, turned);
    EXPECT_EQ(std::accumulate(turned.data(), turned.data() + 24, 0), 28);
  }
}

TEST(NdBuffers, AFaceSentOnASecondQueueIsNotReusedEarly) {
  const queue compute{device{}};
  const queue copies{device{}};
  buffer<int, kind::pinned> face{copies, 4};
  const stall held{copies};
  {
    plane u{compute, {4, 6}};
    fill(compute, u, 1);
    copies.wait_for(compute);
    copy_async(copies, u.view({0, 5}, {4, 1}), face);
  }
  const buffer<int> usurper{compute, 24, 2};
  copies.wait();
  EXPECT_EQ(std::ranges::count(face, 1), 4);
}

// Views of four dimensions in any order and with any gaps, against a loop on the host.
TEST(NdBuffers, RandomStridedTransfersAgreeWithALoop) {
  using tesseract = strided_mdspan<int, 4>;
  constexpr std::size_t room = 1024;
  const queue q{device{}};
  buffer<int, kind::shared> pooled{q, 2 * room};
  std::vector<int> pageable(2 * room);
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    std::array<std::size_t, 4> extents{};
    for (std::size_t& extent : extents) extent = 1 + random() % 3;
    const auto any_view = [&](std::size_t half) {
      std::array<std::size_t, 4> order{3, 2, 1, 0};
      if (random() % 2 == 0) std::ranges::shuffle(order, random);
      std::array<std::size_t, 4> strides{};
      std::size_t stride = 1 + random() % 2;
      for (const std::size_t r : order)
        strides[r] = std::exchange(stride, stride * (extents[r] + random() % 2));
      int* const start = (random() % 3 == 0 ? pageable.data() : pooled.data()) + half * room;
      return tesseract{start, {tesseract::extents_type{extents}, strides}};
    };
    const tesseract from = any_view(0);
    const tesseract to = any_view(1);
    const std::span source{from.data_handle(), room};
    const std::span target{to.data_handle(), room};
    std::iota(source.begin(), source.end(), 1);
    std::ranges::fill(target, 0);

    const bool fills = round % 4 == 0;
    std::vector<int> expected(room);
    for (std::size_t n = 0; n < to.size(); ++n) {
      std::array<std::size_t, 4> i{};
      for (std::size_t r = 0, rest = n; r < 4; rest /= extents[r++]) i[r] = rest % extents[r];
      expected[std::apply(to.mapping(), i)] = fills ? 300 : from[i];
    }
    fills ? fill(q, to, 300).wait() : static_cast<void>(copy(q, from, to));
    ASSERT_TRUE(std::ranges::equal(target, expected)) << "round " << round;
  }
}

TEST(NdBuffers, TheStorageCarriesEveryCellToAnArrayOfTheSameShape) {
  const queue q{device{}};
  plane u{q, {5, 7}, {.ghosts = {1, 2}, .row_alignment = 64}};
  plane v{q, {5, 7}, {.ghosts = {1, 2}, .row_alignment = 64}};
  const std::vector<int> cells = counting(u.with_ghosts().size());
  copy(q, cells, u.with_ghosts());
  copy(q, u.storage(), v.storage());
  std::vector<int> arrived(cells.size());
  copy(q, v.with_ghosts(), arrived);
  EXPECT_EQ(arrived, cells);
}

TEST(NdBuffers, FacesOfFourDimensionsMayInterleave) {
  const queue q{device{}};
  ndbuffer<int, 4> u{q, {2, 2, 2, 2}, {.ghosts = {1, 1, 1, 1}}};
  copy(q, counting(16), u);
  copy(q, u.view({0, 0, 0, 1}, {2, 2, 2, 1}), u.view({0, 0, 0, -1}, {2, 2, 2, 1}));
  std::vector<int> ghosts(8);
  copy(q, u.view({0, 0, 0, -1}, {2, 2, 2, 1}), ghosts);
  EXPECT_EQ(ghosts, (std::vector{1, 3, 5, 7, 9, 11, 13, 15}));
}

}  // namespace
}  // namespace cistern
