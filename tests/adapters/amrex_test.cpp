// The arena, under a real MultiFab.
#include <AMReX_MultiFab.H>
#include <AMReX_ParmParse.H>
#include <cistern/amrex.hpp>

#include "programs/expect.h"

namespace {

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

}  // namespace

int main(int argc, char** argv) {
  amrex::Initialize(argc, argv, true, MPI_COMM_WORLD,
                    [] { amrex::ParmParse{"amrex"}.add("the_arena_init_size", 0); });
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
  amrex::Finalize();
}
