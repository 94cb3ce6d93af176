#include "transfer/streaming.hpp"

#include <cstring>

#include "base/size.hpp"
#include "heap/block.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cistern::core {

#ifdef __x86_64__
namespace {

constexpr std::size_t line = 64;

[[gnu::target("avx")]] void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t half = line / 2;
  for (std::size_t i = 0; i < bytes; i += line) {
    _mm_prefetch(static_cast<const char*>(pointer_to(address_of(from) + i + 2 * KiB)), _MM_HINT_T1);
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + i + half));
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i), low);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i + half), high);
  }
}

}  // namespace
#endif

void stream_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __x86_64__
  if (bytes >= 2 * line && __builtin_cpu_supports("avx") != 0) {
    const std::size_t head = round_up(address_of(to), line) - address_of(to);
    const std::size_t body = round_down(bytes - head, line);
    if (head != 0) std::memcpy(to, from, head);
    stream_lines(to + head, from + head, body);
    done = head + body;
  }
#endif
  if (done != bytes) std::memcpy(to + done, from + done, bytes - done);
}

void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace cistern::core
