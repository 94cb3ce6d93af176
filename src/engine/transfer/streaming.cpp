#include "engine/transfer/streaming.hpp"

#include <cstring>

#include "base/size.hpp"
#include "heap/block.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace cistern::core {

#ifdef __x86_64__
namespace {

constexpr std::size_t line = 64;

void prefetch_after(const std::byte* from) {
  _mm_prefetch(static_cast<const char*>(pointer_to(address_of(from) + 2 * KiB)), _MM_HINT_T1);
}

[[gnu::target("avx")]] void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t half = line / 2;
  for (std::size_t i = 0; i < bytes; i += line) {
    prefetch_after(from + i);
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i + half));
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i), low);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i + half), high);
  }
}

// A line is demoted some way behind the copy, by when its store has left the core's buffer.
[[gnu::target("avx,cldemote")]] void demote_lines(std::byte* to, const std::byte* from,
                                                  std::size_t bytes) {
  constexpr std::size_t lag = 16 * line;
  for (std::size_t i = 0; i < bytes + lag; i += line) {
    if (i < bytes) {
      prefetch_after(from + i);
      std::memcpy(to + i, from + i, line);
    }
    if (i >= lag) _cldemote(to + i - lag);
  }
}

bool has_cldemote() {
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid_count(7, 0, &unused, &unused, &features, &unused) != 0 &&
         (features & bit_CLDEMOTE) != 0;
}

// `copy_lines` gets the whole cache lines of the destination.
void copy_by(auto copy_lines, std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
  if (bytes >= 2 * line && __builtin_cpu_supports("avx") != 0) {
    const std::size_t head = round_up(address_of(to), line) - address_of(to);
    const std::size_t body = round_down(bytes - head, line);
    if (head != 0) std::memcpy(to, from, head);
    copy_lines(to + head, from + head, body);
    done = head + body;
  }
  if (done != bytes) std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void stream_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  copy_by(stream_lines, to, from, bytes);
}

void copy_to_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  static const bool can_demote = has_cldemote();
  copy_by(can_demote && bytes >= 4 * KiB ? demote_lines : stream_lines, to, from, bytes);
}

void finish_streaming() { _mm_sfence(); }

#else

void stream_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void copy_to_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void finish_streaming() {}

#endif

}  // namespace cistern::core
