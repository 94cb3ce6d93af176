// The arena, under a real MultiFab.
#include <AMReX_MultiFab.H>
#include <AMReX_ParmParse.H>
#include <cistern/amrex.hpp>

#include <array>
#include <chrono>
#include <optional>
#include <thread>

#include "adapters/recorded.hpp"
#include "adapters/refusal.hpp"
#include "programs/expect.h"

namespace {

using gpu = amrex::Gpu::Device;

// Each one has a new context, so no stream is known from an earlier test.
struct session {
  session() {
    using namespace amrex;  // without MPI, newer versions declare MPI_COMM_WORLD there
    int argc = 0;
    char** argv = nullptr;
    amrex::Initialize(argc, argv, false, MPI_COMM_WORLD,
                      [] { amrex::ParmParse{"amrex"}.add("the_arena_init_size", 0); });
  }
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session() { amrex::Finalize(); }
};

// Each box's temporary is dropped while its kernels, on one of several streams, may still run.
void double_by_way_of_temporaries(amrex::MultiFab& field, amrex::Arena& arena) {
  for (amrex::MFIter box{field}; box.isValid(); ++box) {
    amrex::FArrayBox scratch{box.validbox(), 1, &arena};
    const auto copy = scratch.array();
    const auto values = field.array(box);
    amrex::ParallelFor(box.validbox(),
                       [=](int i, int j, int k) { copy(i, j, k) = values(i, j, k); });
    amrex::ParallelFor(box.validbox(),
                       [=](int i, int j, int k) { values(i, j, k) += copy(i, j, k); });
  }
}

void use_a_multifab(cistern::amrex_arena& arena) {
  amrex::BoxArray boxes{amrex::Box{amrex::IntVect{0}, amrex::IntVect{63}}};
  boxes.maxSize(16);
  amrex::MultiFab field{boxes, amrex::DistributionMapping{boxes}, 1, 1,
                        amrex::MFInfo{}.SetArena(&arena)};
  EXPECT(arena.statistics().live_bytes >= 64 * 18 * 18 * 18 * sizeof(amrex::Real));

  field.setVal(0);
  double expected = 0;
  for (amrex::MFIter box{field}; box.isValid(); ++box) {
    field[box].setVal<amrex::RunOn::Device>(box.index() + 1, box.validbox());
    expected += (box.index() + 1) * 16 * 16 * 16;
  }
  for (int step = 0; step < 5; ++step) double_by_way_of_temporaries(field, arena);
  field.FillBoundary();
  EXPECT(field.sum() == 32 * expected && field.max(0, 1) == 32 * 64);
}

void every_kind_holds_a_multifab() {
  const session running;
  for (const cistern_kind kind : {CISTERN_KIND_DEVICE, CISTERN_KIND_PINNED, CISTERN_KIND_SHARED}) {
    cistern::amrex_arena arena{kind};
    EXPECT(arena.isDeviceAccessible() && arena.isHostAccessible() == (kind != CISTERN_KIND_DEVICE));
    EXPECT(arena.isPinned() == (kind == CISTERN_KIND_PINNED));
    EXPECT(arena.isManaged() == (kind == CISTERN_KIND_SHARED));
    use_a_multifab(arena);
    EXPECT(arena.statistics().live_blocks == 0);
    const std::size_t held = arena.statistics().reserved_bytes;
    EXPECT(arena.freeUnused() == held && arena.statistics().reserved_bytes == 0);
  }
}

sycl::queue new_stream() {
  return sycl::queue{gpu::syclContext(), gpu::syclDevice(), sycl::property::queue::in_order{}};
}

// Calls `action` with `stream` as AMReX's current one, and does not wait for it afterwards.
template <class Action>
void under(sycl::queue& stream, Action action) {
#if AMREX_RELEASE_NUMBER >= 260400
  const amrex::Gpu::ExternalGpuStreamRegion region{{&stream}, amrex::Gpu::ExternalStreamSync::No};
  action();
#else
  const amrex::gpuStream_t before = gpu::setStream({&stream});
  action();
  gpu::setStream(before);
#endif
}

// It fills a slab, so the pool has no spare room to give in place of a freed block.
int* new_block(amrex::Arena& arena) { return static_cast<int*>(arena.alloc(64 << 20)); }

// Gives work that should wait for this write, but does not, the time to overtake it.
void write_late(sycl::queue& q, int* to, int value) {
  q.submit([](sycl::handler& group) {
    group.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds{200}); });
  });
  q.fill(to, value, 1);
}

// `busy` is still to write to a block that has been freed. The next blocks must not see that.
void expect_no_early_reuse(amrex::Arena& arena, sycl::queue& busy) {
  sycl::queue other = new_stream();
  const std::array later{new_block(arena), new_block(arena), new_block(arena)};
  for (int* block : later) other.fill(block, 7, 1).wait();
  busy.wait();
  for (int* block : later) {
    int value = 0;
    other.copy(block, &value, 1).wait();
    EXPECT(value == 7);
    arena.free(block);
  }
  arena.freeUnused();
}

void free_under_the_last_stream(amrex::Arena& arena) {
  EXPECT(gpu::numGpuStreams() > 1);
  sycl::queue& last = gpu::streamQueue(gpu::numGpuStreams() - 1);
  int* const block = new_block(arena);
  write_late(last, block, -1);
  const amrex::Gpu::SingleStreamRegion region;
  arena.free(block);
  expect_no_early_reuse(arena, last);
}

void an_arena_made_in_a_single_stream_region_follows_every_stream() {
  const session running;
  std::optional<cistern::amrex_arena> arena;
  {
    const amrex::Gpu::SingleStreamRegion region;
    arena.emplace();
  }
  free_under_the_last_stream(*arena);
}

void an_arena_made_under_an_external_stream_follows_every_stream() {
  const session running;
  sycl::queue external = new_stream();
  std::optional<cistern::amrex_arena> arena;
  under(external, [&] { arena.emplace(); });
  int* const block = new_block(*arena);
  write_late(external, block, -1);
  arena->free(block);
  expect_no_early_reuse(*arena, external);
  free_under_the_last_stream(*arena);
}

void a_free_follows_the_external_stream_of_the_allocation() {
  const session running;
  cistern::amrex_arena arena;
  sycl::queue external = new_stream();
  int* block = nullptr;
  under(external, [&] { block = new_block(arena); });
  write_late(external, block, -1);
  arena.free(block);
  expect_no_early_reuse(arena, external);
}

void a_free_follows_the_external_stream_that_is_current() {
  const session running;
  cistern::amrex_arena arena;
  sycl::queue external = new_stream();
  int* const block = new_block(arena);
  write_late(external, block, -1);
  under(external, [&] { arena.free(block); });
  expect_no_early_reuse(arena, external);
}

void outside_its_session_an_arena_only_frees() {
  EXPECT(cistern::is_refused([] { cistern::amrex_arena{}; }, "after amrex::Initialize"));
  std::optional<cistern::amrex_arena> arena;
  int* block = nullptr;
  {
    const session first;
    block = new_block(arena.emplace());
  }
  arena->free(block);
  EXPECT(arena->statistics().live_blocks == 0);
  EXPECT(cistern::is_refused([&] { return new_block(*arena); }, "amrex::Finalize"));
  const session second;
  EXPECT(cistern::is_refused([&] { return new_block(*arena); }, "amrex::Finalize"));
}

void a_block_has_the_line_that_made_its_arena() {
  const session running;
  const int line = __LINE__ + 1;
  cistern::amrex_arena arena;
  const auto rows = cistern::allocations_recorded_in([&] { arena.free(new_block(arena)); });
  EXPECT(rows.size() == 1 && cistern::names_line(rows[0], line));
}

}  // namespace

int main() {
#ifdef AMREX_USE_MPI
  MPI_Init(nullptr, nullptr);  // or the first session would end MPI for good
#endif
  every_kind_holds_a_multifab();
  an_arena_made_in_a_single_stream_region_follows_every_stream();
  an_arena_made_under_an_external_stream_follows_every_stream();
  a_free_follows_the_external_stream_of_the_allocation();
  a_free_follows_the_external_stream_that_is_current();
  outside_its_session_an_arena_only_frees();
  a_block_has_the_line_that_made_its_arena();
#ifdef AMREX_USE_MPI
  MPI_Finalize();
#endif
}
