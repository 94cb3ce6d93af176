// The memory space, in real Kokkos. With the argument "time", it times a loop with a temporary.
#include <cistern/kokkos.hpp>

#include <algorithm>
#include <vector>

#include "adapters/recorded.hpp"
#include "adapters/refusal.hpp"
#include "programs/expect.h"

namespace {

using space = cistern::kokkos_space;
using vector = Kokkos::View<int*, space>;

static_assert(std::is_same_v<space::index_type, std::make_signed_t<space::size_type>>);

cistern_statistics pool_statistics(const Kokkos::SYCL& instance = {}) {
  cistern_statistics result{};
  EXPECT(cistern_get_statistics(cistern::usm::handle{instance.sycl_queue()}, CISTERN_KIND_DEVICE,
                                &result) == CISTERN_SUCCESS);
  return result;
}

int sum_of(const Kokkos::View<const int*>& values) {
  int sum = 0;
  Kokkos::parallel_reduce(values.size(), KOKKOS_LAMBDA(int i, int& s) { s += values(i); }, sum);
  return sum;
}

void views_copy_mirror_and_resize() {
  vector values{"values", 1000};
  EXPECT(pool_statistics().live_blocks == 1 && values.label() == "values" && sum_of(values) == 0);

  const auto mirror = Kokkos::create_mirror_view(values);
  static_assert(std::is_same_v<decltype(mirror)::memory_space, Kokkos::HostSpace>);
  for (int i = 0; i < 1000; ++i) mirror(i) = i;
  Kokkos::deep_copy(values, mirror);
  EXPECT(sum_of(values) == 499'500);

  Kokkos::resize(values, 1'000'000);
  const Kokkos::View<int*> plain{"plain", values.size()};
  Kokkos::deep_copy(plain, values);
  Kokkos::deep_copy(Kokkos::subview(values, std::pair{0, 10}), 100);
  const auto back = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, values);
  EXPECT(sum_of(plain) == 499'500 && back(9) == 100 && back(999) == 999 && back(999'999) == 0);

  Kokkos::View<double**, Kokkos::LayoutRight, space> matrix{"matrix", 3, 4};
  Kokkos::deep_copy(matrix, 2.5);
  Kokkos::resize(matrix, 5, 6);
  const auto grown = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, matrix);
  EXPECT(grown(2, 3) == 2.5 && grown(2, 4) == 0);

  Kokkos::kokkos_free<space>(Kokkos::kokkos_realloc<space>(Kokkos::kokkos_malloc<space>(64), 640));
}

void add_one_by_way_of(const Kokkos::SYCL& on, const vector& sum, const vector& temporary) {
  const Kokkos::RangePolicy<Kokkos::SYCL> all{on, 0, sum.size()};
  Kokkos::parallel_for(
      all, KOKKOS_LAMBDA(int i) {
        temporary(i) = sum(i) + 1;
        sum(i) = temporary(i);
      });
}

int fences = 0;

void temporaries_need_no_fence() {
  const Kokkos::SYCL on;
  const vector sum{"sum", 4096};
  Kokkos::Tools::Experimental::set_begin_fence_callback(
      [](const char*, std::uint32_t, std::uint64_t*) { ++fences; });
  for (int i = 0; i < 100; ++i) const vector dropped{cistern::kokkos_temporary(on), sum.size()};
  EXPECT(fences == 0);
  {
    const vector dropped{Kokkos::view_alloc(on, Kokkos::WithoutInitializing, "fenced"), 1};
  }
  EXPECT(fences != 0);
  Kokkos::Tools::Experimental::set_begin_fence_callback(nullptr);

  const auto calls = pool_statistics().driver_allocations;
  for (int i = 0; i < 100; ++i)
    add_one_by_way_of(on, sum, vector{cistern::kokkos_temporary(on, "step"), sum.size()});
  EXPECT(sum_of(sum) == 409'600 && pool_statistics().driver_allocations == calls);
}

Kokkos::SYCL instance_in(const sycl::context& context) {
  return Kokkos::SYCL{sycl::queue{context, Kokkos::SYCL{}.sycl_queue().get_device(),
                                  sycl::property::queue::in_order{}}};
}

// A second context has pools of its own, as a second device has.
void a_block_is_where_its_instance_is() {
  const Kokkos::SYCL other = instance_in(sycl::context{Kokkos::SYCL{}.sycl_queue().get_device()});
  const auto is_there = [&](const void* block) {
    return sycl::get_pointer_type(block, other.sycl_queue().get_context()) ==
           sycl::usm::alloc::device;
  };
  {
    const vector values{Kokkos::view_alloc(other, "values"), 100};
    EXPECT(is_there(values.data()) && !is_there(vector{"usual", 1}.data()));
    add_one_by_way_of(other, values, vector{cistern::kokkos_temporary(other), values.size()});
    const auto mirror = Kokkos::create_mirror_view(values);
    Kokkos::deep_copy(other, mirror, values);
    other.fence();
    EXPECT(mirror(0) == 1 && mirror(99) == 1);
    Kokkos::deep_copy(mirror, 5);
    Kokkos::deep_copy(values, mirror);
    EXPECT(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, values)(99) == 5);

    void* const raw = space{}.allocate(other, 64);
    EXPECT(is_there(raw));
    space{}.deallocate(raw, 64);
  }
  EXPECT(pool_statistics().live_blocks == 0);
}

void one_instances_space_refuses_another_instance() {
  const Kokkos::SYCL other = instance_in(Kokkos::SYCL{}.sycl_queue().get_context());
  EXPECT(cistern::is_refused(
      [&] { return vector{Kokkos::view_alloc(Kokkos::SYCL{}, space{other}, "mixed"), 1}; },
      "another instance"));
}

void a_block_has_its_label_or_its_callers_line() {
  const Kokkos::SYCL on;
  const int first_line = __LINE__ + 2;
  const auto rows = cistern::allocations_recorded_in([&] {
    const vector temporary{cistern::kokkos_temporary(on), 1};
    space{}.deallocate(space{}.allocate(64), 64);
    space{}.deallocate(space{}.allocate(on, 64), 64);
    const vector labelled{"pressure", 1};
  });
  EXPECT(rows.size() == 4 && rows[3].find("pressure") != std::string::npos);
  for (int i = 0; i < 3; ++i) EXPECT(cistern::names_line(rows[i], first_line + i));
}

// Medians of 11 rounds, in turn, of 500 steps with a 4 MiB temporary.
void time_steps() {
  constexpr std::size_t count = 1 << 20;
  const Kokkos::SYCL on;
  const vector sum{"sum", count};
  const vector kept{"kept", count};
  const std::vector<std::pair<const char*, std::function<void()>>> ways{
      {"preallocated", [&] { add_one_by_way_of(on, sum, kept); }},
      {"kokkos_temporary",
       [&] { add_one_by_way_of(on, sum, vector{cistern::kokkos_temporary(on, "step"), count}); }},
      {"Kokkos's own space", [&] {
         const Kokkos::View<int*> own{Kokkos::view_alloc(on, Kokkos::WithoutInitializing, "step"),
                                      count};
         add_one_by_way_of(on, sum, vector{own.data(), count});
       }}};
  std::vector<std::vector<double>> seconds(ways.size());
  for (std::size_t turn = 0; turn < 11 * ways.size(); ++turn) {
    const Kokkos::Timer timer;
    for (int step = 0; step < 500; ++step) ways[turn % ways.size()].second();
    on.fence();
    seconds[turn % ways.size()].push_back(timer.seconds());
  }
  for (std::size_t i = 0; i < ways.size(); ++i) {
    std::sort(seconds[i].begin(), seconds[i].end());
    std::printf("%s: %.2f us a step\n", ways[i].first, seconds[i][5] / 500 * 1e6);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos;
  views_copy_mirror_and_resize();
  temporaries_need_no_fence();
  a_block_is_where_its_instance_is();
  one_instances_space_refuses_another_instance();
  a_block_has_its_label_or_its_callers_line();
  EXPECT(pool_statistics().live_blocks == 0);
  if (argc > 1 && argv[1] == std::string{"time"}) time_steps();
}
