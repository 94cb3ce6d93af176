#pragma once

#include <cistern/kind.hpp>

#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/spin_lock.hpp"
#include "trace/trace.hpp"

namespace cistern::core {

struct recorded_event {
  enum class action : std::uint8_t { allocate, free, failure, spill, begin_scope, end_scope };

  action what = action::allocate;
  address start = 0;
  std::size_t bytes = 0;  // for a scope, a running count of the bytes copied
  std::uint64_t stream = 0;
  kind memory = kind::device;
  std::string_view device{};
  std::size_t alignment = 0;  // these only for allocations
  std::string_view label{};   // or a scope's name
  std::string_view file{};
  unsigned line = 0;
};

// Replaces %p with the process id, %r with the MPI rank and %% with %.
std::string expand_trace_name(std::string_view pattern, const environment& env = process_variable);

// Writes a trace in whole rows, so that it stays readable however the process ends. Thread-safe.
class recorder {
public:
  recorder() = default;
  explicit recorder(std::string path) { open(std::move(path)); }
  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  ~recorder() { close(); }

  // Throws invalid_argument if the file cannot be created. If another process is writing it, this
  // one's name gets its process id as a suffix.
  void open(std::string path);
  void close();

  // Does nothing unless a file is open.
  void record(const recorded_event& e);

  // Writes what is buffered, and every later row at once: the process is ending.
  void stop_buffering();

private:
  using clock = std::chrono::steady_clock;

  struct known_place {
    std::string file;
    unsigned line = 0;
    std::string field;
  };

  const std::string& place_field(std::string_view file, unsigned line);
  void flush();

  spin_lock lock_;
  std::string path_;
  int file_ = -1;  // also -1 after a failed write
  std::size_t written_ = 0;
  std::string buffer_;
  std::array<known_place, 251> places_;
  bool buffering_ = true;
  const clock::time_point start_ = clock::now();
  clock::time_point flushed_ = start_;
};

}  // namespace cistern::core
