// The conformance suite: what every device must do. It runs on the one that CISTERN_DEVICE names.
#pragma once

#include <gtest/gtest.h>

#include <numeric>

#include "rig/array.hpp"
#include "rig/delay.hpp"
#include "support/expect_error.hpp"

namespace cistern::cli {

using namespace std::chrono_literals;
using word = std::uint32_t;

inline std::vector<word> counting(std::size_t count, word first = 0) {
  std::vector<word> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class on_device : public testing::Test {
protected:
  void TearDown() override {
    q->synchronize();
    EXPECT_EQ(engine::process::get().check_memory(), std::vector<std::string>{});
  }

  std::shared_ptr<engine::resource> plain_pool(budget limit = {}, backing from = backing::slabs) {
    return make_pool(
        on, {.budget = std::move(limit), .backing = from, .caching = true, .check = false});
  }

  // These kernels are the program's own: Cistern is told nothing of them. Work that should wait for
  // a stalled queue, but does not, has 50 ms to overtake it.
  void stall(queue_state& busy) const { runtime.launch(busy, stalling); }
  void write(queue_state& by, void* to, std::size_t count, word value) const {
    runtime.launch(by, kernels::stamp{to, count * sizeof(word), value, nullptr, 0});
  }
  word read(const word* from) const {
    word value = 0;
    runtime.copy(*on.default_queue(), &value, from, sizeof value, true);
    return value;
  }

  device_state& on = engine::process::get().open("auto");
  const rig& runtime = rig::of(on);
  const queue q = make_queue(on);
  const queue other = make_queue(on);
  const std::shared_ptr<word> sink = make_device_word(*q);
  const kernels::spin stalling = delay(*q, 50ms, sink.get());
};

}  // namespace cistern::cli
