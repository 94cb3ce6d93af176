#include "trace/recorder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <cistern/error.hpp>

#include <array>
#include <cerrno>
#include <charconv>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/size.hpp"
#include "base/text.hpp"
#include "trace/csv.hpp"

namespace cistern::core {
namespace {

constexpr std::size_t flush_size = 256 * KiB;
constexpr std::chrono::milliseconds flush_interval{100};

// By action. A row has the oldest version that can say it, so that older readers open the traces
// that need nothing newer.
struct row_form {
  std::string_view action;
  std::string_view version;
};
constexpr std::array<row_form, 6> row_forms{{{",allocate,", ",1\n"},
                                             {",free,", ",1\n"},
                                             {",allocate failure,", ",1\n"},
                                             {",spill,", ",2\n"},
                                             {",begin scope,", ",3\n"},
                                             {",end scope,", ",3\n"}}};

// Formats the bounded part of a row without touching the heap. The characters live apart from it,
// so that the compiler need not fear that writing one moves the cursor.
class row {
public:
  using storage = std::array<char, 256>;
  explicit row(storage& characters) : start_{characters.data()}, end_{start_} {}

  [[gnu::always_inline]] row& text(std::string_view part) {
    end_ = std::copy(part.begin(), part.end(), end_);
    return *this;
  }

  template <int Base = 10>
  [[gnu::always_inline]] row& number(std::uint64_t value) {
    end_ = std::to_chars(end_, end_ + 20, value, Base).ptr;
    return *this;
  }

  // RMM's layout: 00:01:02.000003.
  [[gnu::always_inline]] row& time(std::chrono::microseconds elapsed) {
    const auto seconds = static_cast<std::uint32_t>(elapsed.count() / 1'000'000);
    const auto micro = static_cast<std::uint32_t>(elapsed.count() % 1'000'000);
    if (seconds >= 100 * 3600) number(seconds / (100 * 3600));
    pair(seconds / 3600 % 100).text(":").pair(seconds / 60 % 60).text(":").pair(seconds % 60);
    return text(".").pair(micro / 10'000).pair(micro / 100 % 100).pair(micro % 100);
  }

  [[nodiscard]] std::string_view view() const { return {start_, end_}; }

private:
  row& pair(std::uint32_t value) {
    *end_++ = static_cast<char>('0' + value / 10);
    *end_++ = static_cast<char>('0' + value % 10);
    return *this;
  }

  char* start_;
  char* end_;
};

std::uint64_t thread_number() {
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t number = ++threads;
  return number;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string expand_trace_name(std::string_view pattern, const environment& env) {
  std::string name;
  while (!pattern.empty()) {
    const std::string_view code = pattern.substr(0, 2);
    const bool known = code == "%p" || code == "%r" || code == "%%";
    if (code == "%p") {
      name += std::to_string(getpid());
    } else if (code == "%r") {
      name += std::to_string(world_rank(env).value_or(0));
    } else {
      name += pattern.front();
    }
    pattern.remove_prefix(known ? 2 : 1);
  }
  return name;
}

void recorder::open(std::string path) {
  const std::lock_guard lock{lock_};
  path_ = std::move(path);
  written_ = 0;
  const auto create = [&] { return ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666); };
  file_ = create();
  if (file_ >= 0 && flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(file_);
    path_ += fmt::format(".{}", getpid());
    warn(fmt::format("another process is recording to that file; this one records to {}", path_));
    file_ = create();
  }
  if (file_ < 0)
    throw invalid_argument{fmt::format("cannot record to {}: {}", path_, last_error())};
  std::ignore = ftruncate(file_, 0);  // fails only on what is not a regular file
  buffer_ = "Thread,Time,Action,Pointer,Size,Stream,Kind,Device,Alignment,Label,Place,Version\n";
  flush();
}

void recorder::close() {
  const std::lock_guard lock{lock_};
  flush();
  if (file_ >= 0) ::close(std::exchange(file_, -1));
}

void recorder::record(const recorded_event& e) {
  const auto [action, version] = row_forms[static_cast<std::size_t>(e.what)];
  const clock::time_point now = clock::now();
  row::storage characters;
  row r{characters};
  r.number(thread_number()).text(",");
  r.time(std::chrono::duration_cast<std::chrono::microseconds>(now - start_));
  r.text(action);
  if (e.what >= recorded_event::action::begin_scope) {
    r.text(",").number(e.bytes).text(",,,,");
  } else {
    r.text("0x").number<16>(e.start).text(",").number(e.bytes).text(",0x").number<16>(e.stream);
    r.text(",").text(to_string(e.memory)).text(",").text(e.device.substr(0, 40)).text(",");
  }
  if (e.alignment != 0) r.number(e.alignment);
  r.text(",");

  const std::lock_guard lock{lock_};
  if (file_ < 0) return;
  buffer_ += r.view();
  if (!e.label.empty()) append_text_field(buffer_, e.label);
  buffer_ += ',';
  if (!e.file.empty()) buffer_ += place_field(e.file, e.line);
  buffer_ += version;
  const bool urgent = !buffering_ || e.what == recorded_event::action::failure;
  if (urgent || buffer_.size() >= flush_size || now - flushed_ > flush_interval) flush();
}

// A program allocates from few lines, again and again.
const std::string& recorder::place_field(std::string_view file, unsigned line) {
  known_place& known = places_[line % places_.size()];
  if (known.line != line || known.file != file) {
    known = {std::string{file}, line, {}};
    append_text_field(known.field, fmt::format("{}:{}", file_name(file), line));
  }
  return known.field;
}

void recorder::stop_buffering() {
  const std::lock_guard lock{lock_};
  buffering_ = false;
  flush();
}

void recorder::flush() {
  for (std::size_t done = 0; file_ >= 0 && done < buffer_.size();) {
    const ssize_t wrote = write(file_, buffer_.data() + done, buffer_.size() - done);
    if (wrote > 0) {
      done += static_cast<std::size_t>(wrote);
    } else if (errno != EINTR) {
      warn(fmt::format("recording to {} has stopped: {}", path_, last_error()));
      std::ignore = ftruncate(file_, static_cast<off_t>(written_));  // drop any partial row
      ::close(std::exchange(file_, -1));
    }
  }
  written_ += buffer_.size();
  buffer_.clear();
  flushed_ = clock::now();
}

}  // namespace cistern::core
