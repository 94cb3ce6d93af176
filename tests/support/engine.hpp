#pragma once

#include <gtest/gtest.h>

#include "engine/memory/spillable_block.hpp"
#include "support/expect_error.hpp"
#include "support/simulated.hpp"

namespace cistern::engine {

// A test on a simulated device with one queue. It fails if any kernel meets wrong data.
class engine_test : public testing::Test, public simulated_machine {
protected:
  explicit engine_test(const simulated::device_options& options = {})
      : simulated_machine{options} {}

  void TearDown() override {
    gpu.commands.run_all();
    EXPECT_EQ(gpu.commands.faults(), std::vector<std::string>{});
    EXPECT_EQ(findings(), std::vector<std::string>{});
  }

  static std::vector<std::string> findings() { return process::get().check_memory(); }

  void* allocate(std::size_t bytes, kind memory = kind::device,
                 const allocation_options& options = {}) {
    return engine::allocate(pool_of(*q, memory), *q, bytes, options);
  }
  void deallocate(const void* block) { engine::deallocate(*q, block); }

  resource& configure(const pool_options& options, kind memory = kind::device) {
    device.home()->replace_default_pool(make_pool(options, memory));
    return pool_of(*q, memory);
  }

  // On the device, unheld, and full of `value`.
  std::shared_ptr<spillable_block> make_tile(std::size_t bytes, int value) {
    auto tile = spillable_block::create(*q, pool_of(*q, kind::device), bytes, {});
    write(*q, tile->hold(*q, true), bytes, value);
    tile->let_go(*q);
    return tile;
  }
  void verify_tile(spillable_block& tile, std::size_t bytes, int value) {
    verify(*q, tile.hold(*q, false), bytes, value);
    tile.let_go(*q);
  }

  const queue_ptr q = make_queue();
  device_memory& all = device.memory;
};

}  // namespace cistern::engine
