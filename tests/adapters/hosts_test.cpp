// The adapters for Arcane, GROMACS and libCEED, driven as those projects drive them.
#include <cistern/arcane.hpp>
#include <cistern/gromacs.hpp>
#include <cistern/libceed.hpp>

#include "adapters/recorded.hpp"
#include "support/device.hpp"

namespace cistern {
namespace {

// Frees a block under a kernel of `runner`, and writes to the next ones from another queue.
void expect_safe_reuse(const queue& runner, const std::function<int*()>& make,
                       const std::function<void(int*)>& drop) {
  std::array<int*, 3> later{};
  const queue other{device{}};
  int* const old = make();
  {
    const stall held{runner};
    write(runner, old, 1, -1);
    drop(old);
    later = {make(), make(), make()};
    for (int* block : later) write(other, block, 1, 7).wait();
  }
  runner.wait();
  for (int* block : later) {
    EXPECT_EQ(read(block), 7);
    drop(block);
  }
}

TEST(Arcane, ABlockFreedUnderARunQueuesKernelIsNotReusedEarly) {
  arcane_memory memory{device{}.default_queue()};
  const queue run_queue{device{}};
  memory.queues.add(run_queue);
  expect_safe_reuse(
      run_queue, [&] { return static_cast<int*>(memory.device.allocate({}, 4096).baseAddress()); },
      [&](int* block) { memory.device.deallocate({}, {block}); });
  memory.queues.remove(run_queue);
}

TEST(Arcane, ReallocationKeepsTheKindAndTheContents) {
  arcane_memory memory{device{}.default_queue()};
  for (auto [allocator, wanted] : {std::pair{&memory.unified, kind::shared},
                                   {&memory.pinned, kind::pinned},
                                   {&memory.device, kind::device}}) {
    auto block = allocator->reallocate({}, allocator->allocate({}, 0), 4096);
    write(device{}.default_queue(), static_cast<int*>(block.baseAddress()), 1024, 5);
    block = allocator->reallocate({}, allocator->reallocate({}, block, 4 * MiB), sizeof(int));
    EXPECT_EQ(read(static_cast<int*>(block.baseAddress())), 5);
    EXPECT_EQ(lookup(block.baseAddress())->memory, wanted);
    allocator->deallocate({}, block);
  }
  const auto sizes = memory.device_memory();
  EXPECT_TRUE(sizes.total > 0 && sizes.free <= sizes.total);
  memory.queues.remove(device{}.default_queue());
}

TEST(Arcane, APointerHasItsTypeAndAnyKindTakesAdvice) {
  using Arcane::Accelerator::eMemoryAdvice;
  using enum Arcane::Accelerator::ePointerMemoryType;
  arcane_memory memory{device{}.default_queue()};
  for (auto [allocator, wanted] :
       {std::pair{&memory.unified, Managed}, {&memory.pinned, Host}, {&memory.device, Device}}) {
    const auto block = allocator->allocate({}, 64);
    const auto* const start = static_cast<const std::byte*>(block.baseAddress());
    EXPECT_EQ(memory.memory_type(start + 63), wanted);
    memory.advise({{start, 64}}, eMemoryAdvice::MostlyRead);
    memory.advise({{start, 64}}, eMemoryAdvice::MostlyRead, false);
    EXPECT_THROW(memory.advise({{start, 65}}, eMemoryAdvice::AccessedByHost), out_of_range);
    allocator->deallocate({}, block);
  }
  memory.queues.remove(device{}.default_queue());
}

TEST(Arcane, ABlockHasItsArraysNameAndTheLineThatMadeTheAllocator) {
  const int line = __LINE__ + 1;
  arcane_memory memory{device{}.default_queue()};
  const auto rows = allocations_recorded_in([&] {
    const auto small = memory.unified.allocate({"pressure"}, 64);
    memory.unified.deallocate({}, memory.unified.reallocate({"pressure"}, small, 4 * MiB));
  });
  memory.queues.remove(device{}.default_queue());
  ASSERT_EQ(rows.size(), 2U);
  for (const std::string& row : rows)
    EXPECT_TRUE(names_line(row, line) && row.find("pressure") != std::string::npos) << row;
}

// The members of GROMACS's types that its adapter names.
template <class T>
struct md_buffer {
  struct SyclBufferWrapper {
    SyclBufferWrapper(T* start, sycl::context owner) : ptr_{start}, context_{std::move(owner)} {}
    T* ptr_;
    sycl::context context_;
  };
  std::unique_ptr<SyclBufferWrapper> buffer_;
};

struct md_rank {
  [[nodiscard]] const md_rank& deviceInfo() const { return *this; }
  [[nodiscard]] sycl::context context() const { return own.get_context(); }
  [[nodiscard]] const sycl::queue& stream() const { return own; }
  sycl::queue own = queue_in_own_context();
  sycl::device syclDevice = own.get_device();
};

enum class md_call : std::uint8_t { Sync, Async };

TEST(Gromacs, TwoRanksShareADeviceEachInItsOwnContext) {
  const std::array<md_rank, 2> ranks{};
  for (const md_rank& rank : ranks) usm::add_queue(rank.own);
  for (const md_rank& rank : ranks) {
    md_buffer<int> forces;
    gromacs::allocate(forces, 8, rank);
    int* const pinned = usm::malloc_host<int>(8, rank.context());
    std::iota(pinned, pinned + 8, 1);
    gromacs::copy(pinned, forces.buffer_->ptr_, 8, rank, md_call::Async);
    gromacs::clear(forces.buffer_->ptr_ + 2, 3, rank);
    usm::free(pinned, rank.context());

    std::vector<int> result(8);
    gromacs::copy(forces.buffer_->ptr_, result.data(), 8, rank, md_call::Sync);
    EXPECT_EQ(result, (std::vector{1, 2, 0, 0, 0, 6, 7, 8}));
    EXPECT_THROW(gromacs::copy(forces.buffer_->ptr_ + 1, result.data(), 8, rank, md_call::Sync),
                 sycl::exception);
    gromacs::free(forces);
    gromacs::free(forces);
    EXPECT_EQ(default_pool(rank.own).stats().live_blocks, 0U);
    usm::remove_queue(rank.own);
  }
}

TEST(Gromacs, ACountWhoseSizeOverflowsIsRefused) {
  const md_rank rank;
  md_buffer<int> forces;
  gromacs::allocate(forces, 1, rank);
  int* const on_device = forces.buffer_->ptr_;
  const int value = 1;
  constexpr std::size_t wraps_to_one = SIZE_MAX / sizeof(int) + 2;
  expect_error<sycl::exception>(
      [&] { gromacs::copy(&value, on_device, wraps_to_one, rank, md_call::Sync); }, {"overflows"});
  expect_error<sycl::exception>([&] { gromacs::clear(on_device, wraps_to_one, rank); },
                                {"overflows"});
  expect_error<sycl::exception>([&] { usm::copy(rank.own, &value, on_device, wraps_to_one); },
                                {"overflows"});
  gromacs::free(forces);
}

TEST(Usm, EachBlockHasItsCallersLine) {
  const md_rank rank;
  const sycl::context context = rank.context();
  const sycl::device& on = rank.syclDevice;
  md_buffer<int> forces;
  const sycl::property_list none;
  using pinned = usm::usm_allocator<int, sycl::usm::alloc::host>;
  const int first_line = __LINE__ + 2;
  const auto rows = allocations_recorded_in([&] {
    usm::free(usm::malloc_device<int>(1, on, context), context);
    usm::free(usm::malloc_shared<int>(1, on, context), context);
    usm::free(usm::malloc_host<int>(1, context), context);
    usm::free(usm::allocate(usm::handle{rank.own}, CISTERN_KIND_DEVICE, 1), context);
    gromacs::allocate(forces, 1, rank);
    usm::free(usm::aligned_alloc_host(64, 1, context, none), context);
    usm::free(usm::malloc_device(1, on, context, {}), context);
    std::ignore = std::vector<int, pinned>(1, pinned{context, on});
  });
  gromacs::free(forces);
  ASSERT_EQ(rows.size(), 8U);
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(names_line(rows[i], first_line + i)) << rows[i];
}

TEST(Libceed, ABlockFreedUnderAnotherCeedsKernelIsNotReusedEarly) {
  const sycl::queue ceed = libceed::make_queue("auto", [](const sycl::exception_list&) {});
  expect_safe_reuse(
      queue{ceed},
      [&] { return usm::malloc_device<int>(1024, ceed.get_device(), ceed.get_context()); },
      [&](int* block) { usm::free(block, ceed.get_context()); });
  usm::remove_queue(ceed);
}

TEST(Libceed, EveryFailureIsASyclException) {
  sycl::queue q = device{}.default_queue().sycl_queue();
  int not_usm = 0;
  EXPECT_THROW(libceed::make_queue("/cpu/sycl/ref:device_id=abc", {}), sycl::exception);
  EXPECT_THROW(libceed::set_stream(q, nullptr), sycl::exception);
  EXPECT_THROW(usm::free(&not_usm, q.get_context()), sycl::exception);
  std::ignore = check_memory();  // which has noticed that free too
  for (const std::size_t count : {SIZE_MAX / 2, std::size_t{1} << 44U}) {
    try {
      usm::free(usm::malloc_device<int>(count, q.get_device(), q.get_context()), q.get_context());
      ADD_FAILURE() << count << " elements were allocated";
    } catch (const sycl::exception& failure) {
      EXPECT_EQ(failure.code(), sycl::errc::memory_allocation);
    }
  }
}

}  // namespace
}  // namespace cistern
