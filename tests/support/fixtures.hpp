#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "base/environment.hpp"
#include "devices/simulated/driver.hpp"
#include "pool/suballocator.hpp"
#include "support/expect_error.hpp"

namespace cistern::core {

inline environment variables(std::map<std::string, std::string> values = {}) {
  return [values = std::move(values)](const char* name) -> std::optional<std::string> {
    const auto found = values.find(name);
    return found != values.end() ? std::optional{found->second} : std::nullopt;
  };
}

inline std::string contents_of(const std::string& path) {
  return (std::ostringstream{} << std::ifstream{path, std::ios::binary}.rdbuf()).str();
}

inline std::string sample(const std::string& name) {
  return contents_of(CISTERN_SOURCE_DIR "/tests/trace/samples/" + name);
}

class temporary_file {
public:
  explicit temporary_file(const std::string& content = {}) {
    close(mkstemp(path.data()));
    std::ofstream{path, std::ios::binary} << content;
  }
  temporary_file(const temporary_file&) = delete;
  temporary_file& operator=(const temporary_file&) = delete;
  ~temporary_file() { unlink(path.c_str()); }

  [[nodiscard]] std::string content() const { return contents_of(path); }

  std::string path = std::filesystem::temp_directory_path() / "cistern-test-XXXXXX";
};

// A queue whose work finishes when the test says so, or when the host waits. It counts every call.
class manual_queue final : public timeline {
public:
  explicit manual_queue(bool ordered = true) : timeline{ordered} {}

  [[nodiscard]] int calls() const { return markers + polls + host_waits + device_waits; }

  std::atomic<bool> stalled{false};
  std::atomic<bool> recording{false};
  std::atomic<bool> dropped{false};
  std::atomic<int> markers{0};
  std::atomic<int> polls{0};
  std::atomic<int> host_waits{0};
  std::atomic<int> device_waits{0};

private:
  struct manual_marker final : marker {
    explicit manual_marker(manual_queue& q) : owner{q} {}
    bool reached() override { return ++owner.polls, !owner.stalled; }
    void wait() override { ++owner.host_waits; }
    manual_queue& owner;
  };

  [[nodiscard]] bool abandoned() const override { return dropped; }
  std::shared_ptr<marker> submit_marker() override {
    if (recording) return nullptr;
    return ++markers, std::make_shared<manual_marker>(*this);
  }
  void submit_wait(marker& /*point*/) override { ++device_waits; }
};

// One queue's use of a pool.
struct client {
  explicit client(suballocator& p, bool queue_order = true, bool in_order = true)
      : from{p},
        queue{std::make_shared<manual_queue>(in_order)},
        own{p.open_heap(queue, queue_order)} {}

  address allocate(std::size_t bytes, std::size_t alignment = granule) {
    const request r{bytes, static_cast<std::uint8_t>(std::countr_zero(alignment))};
    if (const address start = from.try_allocate(own, r)) return start;
    throw out_of_memory{from.explain_shortage(r, from.stats())};
  }
  bool free(address start) {
    return suballocator::deallocate(own, start) || from.live.deallocate(queue, start);
  }

  address cycle(std::size_t bytes) {
    const address start = allocate(bytes);
    EXPECT_TRUE(free(start));
    return start;
  }

  suballocator& from;
  std::shared_ptr<manual_queue> queue;
  queue_heap& own;
};

inline std::shared_ptr<suballocator> simulated_pool(const pool_settings& settings = {},
                                                    driver_profile rules = {}) {
  return std::make_shared<suballocator>(std::make_shared<simulated_memory>(std::move(rules)),
                                        settings);
}

}  // namespace cistern::core
