#include "replay/verifier.hpp"

#include <algorithm>

#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::cli {
namespace {

// Calls visit(unit) in a kernel, for the block's 4-byte words or, if it has none, its bytes. With
// `sparse`, only for those in its first and last page and the first in every other, because a CPU
// would take minutes over the terabytes that a trace allocates.
template <class Visit>
void visit_block(sycl::queue& q, void* block, std::size_t bytes, bool sparse, Visit visit) {
  constexpr std::size_t per_page = 1024;
  auto* const words = static_cast<std::uint32_t*>(block);
  const std::size_t count = bytes / sizeof *words;
  if (bytes == 0) return;

  const bool sampled = sparse && count > 2 * per_page;
  const std::size_t to_page =
      (core::round_up(core::address_of(block), 4 * per_page) - core::address_of(block)) / 4;
  const std::size_t samples = sampled ? 2 * per_page + (count - to_page - 1) / per_page + 1 : count;
  const std::size_t items =
      sparse ? 1 + samples / 4096 : std::clamp<std::size_t>(samples, 1, 1U << 20U);
  q.parallel_for(sycl::range<1>{items}, [=](sycl::id<1> item) {
    if (count == 0) {
      for (std::size_t i = 0; i < bytes; ++i) visit(static_cast<std::uint8_t*>(block)[i]);
    }
    for (std::size_t i = item[0]; i < samples; i += items) {
      if (!sampled || i < per_page) {
        visit(words[i]);
      } else {
        visit(i < 2 * per_page ? words[count - 2 * per_page + i]
                               : words[to_page + (i - 2 * per_page) * per_page]);
      }
    }
  });
}

}  // namespace

stamper::stamper(const stream_queues& queues, std::size_t slots)
    : queues_{queues},
      owners_(slots),
      sparse_{queues[0].get_device().info().type == "cpu"},
      mismatch_{sycl::malloc_device<std::uint32_t>(1, queues[0].sycl_queue())} {
  if (mismatch_ == nullptr) throw out_of_memory{"out of memory before verification could start"};
  queues[0].sycl_queue().memset(mismatch_, 0, sizeof *mismatch_).wait();
}

stamper::~stamper() {
  try {
    queues_.synchronize();
    sycl::free(mismatch_, queues_[0].sycl_queue());
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void stamper::stamp(const core::trace_event& e, void* block) {
  owners_[e.slot] = {++allocations_, e.stream};
  visit_block(queues_[e.stream].sycl_queue(), block, e.bytes, sparse_,
              [number = allocations_](auto& unit) {
                unit = static_cast<std::remove_reference_t<decltype(unit)>>(number);
              });
}

void stamper::check(const core::trace_event& e, void* block) {
  const auto [number, stream] = owners_[e.slot];
  if (stream != e.stream) queues_[e.stream].wait_for(queues_[stream]);  // as the program must have
  visit_block(
      queues_[e.stream].sycl_queue(), block, e.bytes, sparse_,
      [number = number, mismatch = mismatch_](auto& unit) {
        if (unit == static_cast<std::remove_reference_t<decltype(unit)>>(number)) return;
        sycl::atomic_ref<std::uint32_t, sycl::memory_order::relaxed, sycl::memory_scope::device>{
            *mismatch}
            .store(number);
      });
}

void stamper::require_no_mismatch() const {
  std::uint32_t number = 0;
  queues_[0].sycl_queue().memcpy(&number, mismatch_, sizeof number).wait();
  if (number != 0)
    throw operation_failed{
        fmt::format("data mismatch: allocation {} was overwritten while it was live", number)};
}

}  // namespace cistern::cli
