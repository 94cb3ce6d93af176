// Who owns the blocks of Eigen's device. examples/eigen.cpp runs its expressions.
#include <cistern/eigen.hpp>

#include "adapters/recorded.hpp"
#include "programs/expect.h"

namespace {

void a_block_freed_through_another_device_is_not_freed_again() {
  const cistern::queue q{cistern::device{}};
  const cistern::eigen_queue first{q};
  const cistern::eigen_queue second{q};
  void* const passed_on = Eigen::SyclDevice{&first}.allocate(4096);
  Eigen::SyclDevice{&second}.deallocate(passed_on);
  void* const at_its_address = Eigen::SyclDevice{&second}.allocate(4096);
  first.deallocate_all();
  EXPECT(cistern::lookup(at_its_address).has_value());
  second.deallocate_all();
  EXPECT(cistern::default_pool(q).stats().live_blocks == 0);
}

void a_temporary_has_the_line_that_made_its_queue() {
  const int first_line = __LINE__ + 2;
  const auto rows = cistern::allocations_recorded_in([] {
    const cistern::eigen_queue stream{cistern::device{}};
    const Eigen::SyclDevice device{&stream};
    device.deallocate_temp(device.allocate_temp(64));
    device.deallocate(device.allocate(64));
  });
  EXPECT(rows.size() == 2 && cistern::names_line(rows[0], first_line));
  EXPECT(cistern::names_line(rows[1], first_line + 3));
}

}  // namespace

int main() {
  a_block_freed_through_another_device_is_not_freed_again();
  a_temporary_has_the_line_that_made_its_queue();
}
