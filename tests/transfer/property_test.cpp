// Seeded random transfers between every kind of memory, compared with a model on the host.
#include <cstring>
#include <random>

#include "support/device.hpp"

namespace cistern {
namespace {

using bytes = std::vector<unsigned char>;

// The parameter: whether the queue is in-order.
class RandomTransfers : public testing::TestWithParam<bool> {
protected:
  static constexpr std::size_t length = 700 * KiB;

  struct array {
    unsigned char* data;
    kind memory;
    bytes model = bytes(length);
  };

  // Small limits force the batched paths, and on a GPU the staged ones, through many rounds.
  RandomTransfers() {
    set_transfer_options({.threads = 3, .pinned_bytes = 384 * KiB, .staging_threshold = 10 * KiB});
    for (const kind memory : {kind::device, kind::device, kind::pinned, kind::shared, kind::host}) {
      arrays.push_back({allocate<unsigned char>(q, length, memory), memory});
    }
    arrays.push_back({unpooled.data(), kind::host});
    for (array& a : arrays) {
      std::ranges::generate(a.model, [&] { return static_cast<unsigned char>(random()); });
      with_view(a, [&](auto all) { copy(q, a.model, all); });
    }
  }

  ~RandomTransfers() override {
    for (std::size_t i = 0; i + 1 < arrays.size(); ++i) deallocate(q, arrays[i].data);
    set_transfer_options(usual);
  }

  // Pooled memory is recognised whatever its view claims, so two view types cover every kind.
  template <class Use>
  static void with_view(const array& a, Use use) {
    a.memory == kind::host ? use(view<unsigned char, kind::host>{a.data, length})
                           : use(view<unsigned char>{a.data, length});
  }

  // Runs `step` for every ordered pair of arrays, several times, and compares after each.
  template <class Step>
  void for_every_pair(int rounds, Step step) {
    for (int round = 0; round < rounds; ++round) {
      for (array& from : arrays) {
        for (array& to : arrays) {
          if (&from == &to) continue;
          with_view(from, [&](auto source) {
            with_view(to, [&](auto target) { step(source, target, from.model, to.model); });
          });
          bytes seen(length);
          with_view(to, [&](auto all) { copy(q, all, seen); });
          ASSERT_TRUE(seen == to.model)
              << to_string(from.memory) << " to " << to_string(to.memory) << ", round " << round;
        }
      }
    }
  }

  void copy_boxes(int rounds, auto any_box) {
    for_every_pair(rounds, [&](auto from, auto to, const bytes& from_model, bytes& to_model) {
      const std::size_t unit = std::size_t{1} << below(5);
      const extent box = any_box(unit);
      const auto any_layout = [&] {
        const std::size_t row = box.x + unit * below(3);
        return layout{unit * below(100), row, row * box.y + unit * below(3)};
      };
      const layout i = any_layout();
      const layout o = any_layout();
      below(2) == 0 ? copy(q, from, i, to, o, box) : copy_async(q, from, i, to, o, box);
      for (std::size_t row = 0; row < box.y * box.z; ++row) {
        const auto at = [&](const layout& l) {
          return l.offset + row % box.y * l.row_pitch + row / box.y * l.slice_pitch;
        };
        std::copy_n(&from_model[at(i)], box.x, &to_model[at(o)]);
      }
    });
  }

  std::size_t below(std::size_t limit) { return random() % limit; }
  std::size_t any_size(std::size_t limit) { return below((limit >> below(16)) + 1); }

  const transfer_options usual = get_transfer_options();
  const queue q = GetParam() ? queue{device{}} : out_of_order_queue();
  std::mt19937_64 random{GetParam() ? 1U : 2U};
  bytes unpooled = bytes(length);
  std::vector<array> arrays;
};

INSTANTIATE_TEST_SUITE_P(, RandomTransfers, testing::Bool(),
                         [](const auto& p) { return p.param ? "InOrder" : "OutOfOrder"; });

TEST_P(RandomTransfers, Copies) {
  for_every_pair(8, [&](auto from, auto to, const bytes& from_model, bytes& to_model) {
    const std::size_t count = any_size(length);
    const std::size_t i = below(length - count + 1);
    const std::size_t o = below(length - count + 1);
    below(2) == 0 ? copy(q, from.subview(i, count), to.subview(o, count))
                  : copy_async(q, from.subview(i, count), to.subview(o, count));
    std::copy_n(from_model.data() + i, count, to_model.data() + o);
  });
}

TEST_P(RandomTransfers, Boxes) {
  copy_boxes(5, [&](std::size_t unit) {
    return extent{unit * (1 + below(12)), 1 + below(40), 1 + below(20)};
  });
}

TEST_P(RandomTransfers, BoxesWithWideRows) {
  copy_boxes(4, [&](std::size_t unit) {
    const std::size_t wide = 256 + unit * below(12);
    return std::array<extent, 3>{{{wide, 1 + below(1200), 1},
                                  {wide, 1, 1 + below(1200)},
                                  {wide, 1 + below(400), 1 + below(3)}}}[below(3)];
  });
}

TEST_P(RandomTransfers, Batches) {
  for_every_pair(2, [&](auto from, auto to, const bytes& from_model, bytes& to_model) {
    batch pieces;
    for (std::size_t o = below(64), count = 0; o + (count = any_size(length / 2)) <= length;
         o += count + below(64)) {
      const std::size_t i = below(length - count + 1);
      pieces.add(from.subview(i, count), to.subview(o, count));
      std::copy_n(from_model.data() + i, count, to_model.data() + o);
    }
    copy(q, pieces);
  });
}

TEST_P(RandomTransfers, Fills) {
  for_every_pair(2, [&](auto /*from*/, auto to, const bytes& /*from_model*/, bytes& to_model) {
    const auto fill_with = [&]<std::size_t Size>(std::array<unsigned char, Size> value) {
      std::ranges::generate(value, [&] { return static_cast<unsigned char>(random()); });
      const std::size_t count = any_size(length / Size);
      const std::size_t o = below(length - count * Size + 1);
      fill(q,
           view<decltype(value), decltype(to)::memory_kind>{
               reinterpret_cast<decltype(value)*>(to.data() + o), count},
           value);
      for (std::size_t i = 0; i < count * Size; ++i) to_model[o + i] = value[i % Size];
    };
    fill_with(std::array<unsigned char, 1>{});
    fill_with(std::array<unsigned char, 8>{});
    fill_with(std::array<unsigned char, 12>{});
    fill_with(std::array<unsigned char, 65>{});
  });
}

TEST_P(RandomTransfers, Resizes) {
  const auto run = [&](auto values) {
    std::vector<int> model;
    for (int step = 0; step < 60; ++step) {
      const std::size_t count = any_size(length);
      values.resize(count, step);
      model.resize(count, step);
      if (below(3) == 0) values.reserve(any_size(length));
      if (below(3) == 0) values.shrink_to_fit();
      if (below(8) == 0) {
        values.resize_for_overwrite(any_size(length));
        copy(q, model = counting(values.size(), step), values);
      }
      ASSERT_TRUE(values.to_vector() == model) << "step " << step;
    }
  };
  run(buffer<int>{q, 0});
  run(buffer<int, kind::pinned>{q, 0});
  run(buffer<int, kind::shared>{q, 0});
  run(buffer<int, kind::host>{q, 0});
}

}  // namespace
}  // namespace cistern
