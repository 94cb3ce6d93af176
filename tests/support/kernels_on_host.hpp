// A stand-in driver cannot run device code, so it runs the C++ that Cistern's was compiled from.
#pragma once

#include <cistern/detail/kernel_bodies.hpp>

#include <chrono>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "device/stream.hpp"
#include "heap/block.hpp"
#include "rig/kernel_bodies.hpp"

namespace stand_in {

namespace core = cistern::core;

// Each driver defines these two, for its commands. The first gives the bytes at a pointer, as far
// as they are contiguous on the host. The second copies between any two ends at once.
std::span<std::byte> bytes_at(const void* pointer, std::size_t most);
void move(core::byte_copy what);

namespace library = cistern::detail::kernels;
namespace tools = cistern::cli::kernels;

// Points a kernel's pointer at memory that the host can touch, for as long as this lives.
class on_host {
public:
  template <class T>
  on_host(T*& pointer, std::size_t bytes) : original_{reinterpret_cast<std::byte*>(pointer)} {
    std::span<std::byte> view = bytes_at(original_, bytes);
    if (view.size() != bytes) {  // it spans mappings
      copy_.resize(bytes + sizeof(library::word));
      copied_ = view =
          std::span{copy_}.subspan(core::address_of(pointer) % sizeof(library::word), bytes);
      move({view.data(), original_, bytes});
    }
    pointer = reinterpret_cast<T*>(view.data());
  }
  on_host(const on_host&) = delete;
  on_host& operator=(const on_host&) = delete;
  ~on_host() { move({original_, copied_.data(), copied_.size()}); }

private:
  std::byte* original_;
  std::vector<std::byte> copy_;
  std::span<std::byte> copied_;
};

void for_each_item(const auto& body) {
  for (std::size_t item = 0; item < body.items; ++item) body(item);
}

template <class Words>
void run(library::fill_words<Words> body) {
  const on_host to{body.to, body.bytes};
  for_each_item(body);
}

inline void run(const library::copy_range& body) { move(body.piece); }

inline void run(const library::copy_pieces& body) {
  for (const core::byte_copy& piece : std::span{body.table, body.count}) move(piece);
}

template <class Index>
void run(const library::copy_rows<Index>& body) {
  const std::size_t offset = body.first * body.width;
  std::vector<std::byte> rows(body.count * body.width);
  std::byte* next = rows.data();
  body.from.for_each_part(offset, rows.size(), [&](std::byte* part, std::size_t size) {
    move({std::exchange(next, next + size), part, size});
  });
  next = rows.data();
  body.to.for_each_part(offset, rows.size(), [&](std::byte* part, std::size_t size) {
    move({part, std::exchange(next, next + size), size});
  });
}

// A round takes a nanosecond.
inline std::chrono::nanoseconds time_of(const tools::spin& body) {
  return std::chrono::nanoseconds{body.rounds};
}
std::chrono::nanoseconds time_of(const auto& /*body*/) { return {}; }

inline void run(tools::spin body) {
  const on_host sink{body.sink, sizeof *body.sink};
  std::this_thread::sleep_for(time_of(body));
  *body.sink = 1;
}

inline void run(tools::add_one body) {
  const on_host sum{body.sum, body.items * sizeof(float)};
  const on_host temporary{body.temporary, body.items * sizeof(float)};
  for_each_item(body);
}

inline void run(tools::stamp body) {
  const on_host block{body.block, body.bytes};
  const on_host mismatch{body.mismatch, sizeof *body.mismatch};
  for_each_item(body);
}

}  // namespace stand_in
