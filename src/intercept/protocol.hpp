// What the three parts of `cistern run` agree on.
//
// The program starts its child with the *shim* preloaded. The shim depends on nothing, so it is
// harmless in a shell or an MPI launcher. At the first SYCL call it checks the runtime's version
// and loads the *router*, which does the work. Both append lines to a journal, which the program
// sums up.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <istream>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>

#include "base/library.hpp"

namespace cistern::intercept {

inline constexpr const char* journal_variable = "CISTERN_RUN_JOURNAL";
inline constexpr const char* async_free_variable = "CISTERN_RUN_ASYNC_FREE";
inline constexpr const char* transfers_variable = "CISTERN_RUN_TRANSFERS";

// The first word of a line in the journal.
inline constexpr std::string_view started = "started";
inline constexpr std::string_view ended = "ended";  // followed by totals
inline constexpr std::string_view remark = "remark";
inline constexpr std::string_view unserved = "unserved";  // followed by the reason

// One write, so that lines from several processes do not mix.
inline void write_journal(std::string_view word, const std::string& rest) {
  const char* const path = std::getenv(journal_variable);
  const int file =
      path != nullptr ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
  if (file < 0) return;
  const std::string line = std::string{word} + ' ' + rest + '\n';
  std::ignore = write(file, line.data(), line.size());
  close(file);
}

struct totals {
  std::uint64_t calls = 0;
  std::uint64_t passed_through = 0;
  std::uint64_t driver_calls = 0;
  std::uint64_t peak_live_bytes = 0;
  std::uint64_t peak_reserved_bytes = 0;
  std::uint64_t transfers = 0;

  totals& operator+=(const totals& t) {
    return *this = {calls + t.calls,
                    passed_through + t.passed_through,
                    driver_calls + t.driver_calls,
                    peak_live_bytes + t.peak_live_bytes,
                    peak_reserved_bytes + t.peak_reserved_bytes,
                    transfers + t.transfers};
  }
  friend std::ostream& operator<<(std::ostream& out, const totals& t) {
    return out << t.calls << ' ' << t.passed_through << ' ' << t.driver_calls << ' '
               << t.peak_live_bytes << ' ' << t.peak_reserved_bytes << ' ' << t.transfers;
  }
  friend std::istream& operator>>(std::istream& in, totals& t) {
    return in >> t.calls >> t.passed_through >> t.driver_calls >> t.peak_live_bytes >>
           t.peak_reserved_bytes >> t.transfers;
  }
};

// One of SYCL's allocation calls, in any form. The pointers are to SYCL objects, or null.
struct usm_request {
  std::size_t bytes = 0;
  std::size_t alignment = 0;
  char kind = 0;  // a sycl::usm::alloc
  const void* queue = nullptr;
  const void* device = nullptr;
  const void* context = nullptr;
  const void* properties = nullptr;
  const void* code_location = nullptr;
  const void* caller = nullptr;
};

struct copy_request {
  void* to;
  const void* from;
  std::size_t bytes;
};

struct fill_request {
  void* to;
  const void* value;
  std::size_t value_size;
  std::size_t count;
};

// The router's entry points. False means: make the runtime's own call.
struct router {
  bool (*allocate)(const usm_request& request, void*& result) noexcept;
  bool (*deallocate)(void* pointer, const void* queue_or_null) noexcept;
  bool (*is_freed)(const void* pointer) noexcept;
  void (*note_queue)(const void* queue, bool from_native_handle) noexcept;
  // The program can submit work past the runtime from now on.
  void (*note_native_handle)() noexcept;

  // If it takes a copy, submit the last byte, and then call finish_copy, which may replace the
  // event.
  bool (*takes_copy)(const void* queue, const copy_request& copy) noexcept;
  void (*finish_copy)(const void* queue, const copy_request& copy, void* event);
  bool (*fill)(const void* queue, void* handler, const fill_request& fill) noexcept;
};

using core::library;

inline library find_runtime() {
  library usual = library::find("libsycl.so");
  return usual.path.empty() ? library::find("libsycl-preview.so") : usual;
}

}  // namespace cistern::intercept
