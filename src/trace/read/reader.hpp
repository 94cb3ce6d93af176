#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/size.hpp"
#include "trace/trace.hpp"

namespace cistern::core {

struct read_limits {
  std::size_t bytes = 64 * GiB;  // unpacked
  std::size_t expansion = 200;   // of a gzip file, once it has given `free_expansion` bytes
  std::size_t free_expansion = GiB;
  std::size_t events = 250'000'000;
  std::size_t line = 64 * KiB;  // of a table, or of JSON lines
  std::size_t text = 16 * MiB;  // one value in JSON or a pickle
  std::size_t nesting = 100;
  std::size_t pickle_bytes = 2 * GiB;
  std::size_t pickle_objects = 100'000'000;
  std::size_t streams = 4096;  // on one device
  std::size_t devices = 1024;
};

struct read_options {
  bool details = false;

  // Blocks that these leave out. Those of a chosen kind are replayed as device memory.
  std::optional<kind> only{};
  std::string device{};  // its name, or the number in that
  std::string stream{};  // that allocated

  read_limits most{};
  std::function<void(std::uint64_t events)> on_progress{};
};

std::optional<kind> kind_named(std::string_view name);

inline constexpr const char* accepted_formats =
    "Cistern reads its own and RMM's event logs (CSV with Action, Pointer and Size), lifetime "
    "tables "
    "(CSV with id, lower, upper and size), PyTorch profiler traces (JSON), PyTorch memory "
    "snapshots "
    "(pickle) and Umpire replay logs (JSON lines), each plain or gzipped";

// Finds the format from the contents. Throws invalid_argument, naming the place and the cause.
recording read_recording(const std::string& path, const read_options& options = {});

}  // namespace cistern::core
