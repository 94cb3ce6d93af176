// Transfers between memory and files.
//
// They read and write, and map nothing: through a mapping, a full disk or a file that shrinks would
// end the process with SIGBUS.
#include <fcntl.h>
#include <sys/stat.h>

#include <limits>

#include "base/file_descriptor.hpp"
#include "engine/device_state.hpp"
#include "engine/transfer/route.hpp"
#include "engine/transfer/settings.hpp"

namespace cistern::engine {
namespace {

// The part of an open file that one transfer reads or writes. Thread-safe.
class file_range {
public:
  explicit file_range(const file_piece& p) : piece_{p}, file_{open_file()} {
    struct stat facts{};
    if (file_.get() < 0 || fstat(file_.get(), &facts) != 0) fail(errno);
    if (S_ISDIR(facts.st_mode)) fail(EISDIR);
    if (reads() && S_ISREG(facts.st_mode) && p.memory.bytes != 0 &&
        std::cmp_less(facts.st_size, p.offset + p.memory.bytes))
      fail(fmt::format("the file has only {} bytes", facts.st_size));
    // Writing is faster where the room is set aside. If this fails, the writes will tell why.
    if (!reads()) {
      fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(p.offset),
                static_cast<off_t>(p.memory.bytes));
    }
  }

  // Reads or writes the bytes at `offset` of the range. A call that a signal has interrupted or cut
  // short is taken up again.
  void move(std::size_t offset, std::span<std::byte> part) const {
    for (auto at = static_cast<off_t>(piece_.offset + offset); !part.empty();) {
      const ssize_t moved =
          TEMP_FAILURE_RETRY(reads() ? pread(file_.get(), part.data(), part.size(), at)
                                     : pwrite(file_.get(), part.data(), part.size(), at));
      if (moved < 0) fail(errno);
      if (moved == 0) fail(fmt::format("the file ends before byte {}", at));
      part = part.subspan(static_cast<std::size_t>(moved));
      at += moved;
    }
  }

  // A network file system may report a full disk only now.
  void close() {
    if (!file_.close()) fail(errno);
  }

private:
  [[nodiscard]] bool reads() const { return piece_.way == core::direction::upload; }

  [[nodiscard]] int open_file() const {
    if (std::error_code unknown; is_fifo(piece_.path, unknown)) fail("a pipe has no offsets");
    const int flags = (reads() ? O_RDONLY : O_WRONLY | O_CREAT) | O_CLOEXEC;
    return static_cast<int>(TEMP_FAILURE_RETRY(open(piece_.path.c_str(), flags, 0666)));
  }

  [[noreturn]] void fail(int number) const { fail(std::generic_category().message(number)); }
  [[noreturn]] void fail(std::string_view cause) const {
    throw file_error{fmt::format("cannot {} {} bytes at offset {} of '{}': {}",
                                 reads() ? "read" : "write", piece_.memory.bytes, piece_.offset,
                                 piece_.path.native(), cause)};
  }

  const file_piece& piece_;
  core::file_descriptor file_;
};

// As planned_copy. The file is opened only when it runs, since the queue's earlier work may make
// it.
class planned_file_transfer {
public:
  planned_file_transfer(queue_state& q, file_piece p) : piece_{std::move(p)} {
    constexpr std::uint64_t largest_file = std::numeric_limits<off_t>::max();
    if (piece_.path.empty() || piece_.path.native().find('\0') != std::string::npos)
      throw invalid_argument{"a file's path cannot be empty, or contain a null character"};
    if (piece_.memory.bytes != 0) {
      const endpoint end{q, piece_.memory};
      end.require_local();
      // Shared memory may migrate by a signal, which a system call does not raise.
      is_in_place_ = end.memory == kind::pinned || end.is_pageable();
    }
    if (piece_.offset > largest_file - piece_.memory.bytes) {
      throw out_of_range{fmt::format("the offset {} for '{}' is negative, or beyond any file",
                                     static_cast<std::int64_t>(piece_.offset),
                                     piece_.path.native())};
    }
  }

  // The earlier work on the memory must have finished.
  void run(queue_state& q) const {
    file_range file{piece_};
    const std::span memory{static_cast<std::byte*>(piece_.memory.start), piece_.memory.bytes};
    const core::host_end on_disk{
        memory.size(), chunk,
        [&](std::size_t at, std::span<std::byte> part) { file.move(at, part); }};
    const transfer_options limits = transfer_settings();
    if (is_in_place_) {
      q.home->file_staging.copy_in_place(on_disk, memory, copying_threads(q, limits));
    } else {
      q.home->file_staging.stage(piece_.way, on_disk, memory, limits, copying_threads(q, limits));
    }
    file.close();
  }

private:
  // Large enough to be worth a system call, and small enough that the ring has several a thread.
  static constexpr std::size_t chunk = 512 * core::KiB;

  const file_piece piece_;
  bool is_in_place_ = true;
};

}  // namespace

void transfer_file(queue_state& q, const file_piece& p) {
  const observed_transfer observed{"file transfer", p.memory.bytes};
  const planned_file_transfer transfer{q, p};
  sequence{q, nullptr}.wait();
  transfer.run(q);
}

std::future<void> transfer_file_in_background(queue_state& q, file_piece p) {
  const observed_transfer observed{"start a background file transfer", p.memory.bytes};
  const void* const start = p.memory.bytes != 0 ? p.memory.start : nullptr;
  std::error_code unknown;
  if (auto whole = absolute(p.path, unknown); !unknown) p.path = std::move(whole);
  return run_in_background(
      q, {start}, nullptr,
      [transfer = planned_file_transfer{q, std::move(p)}](queue_state& own) { transfer.run(own); });
}

}  // namespace cistern::engine
