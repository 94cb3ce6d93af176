// Uses every public C++ name of release 1.0. Never edit this file.
#include <cistern/accessors.hpp>
#include <cistern/cistern.hpp>

#include "../../programs/expect.h"

namespace {

using namespace cistern;

template <class... Errors>
constexpr bool are_errors = (std::is_base_of_v<error, Errors> && ...);
static_assert(std::is_base_of_v<std::exception, error> &&
              are_errors<invalid_argument, out_of_range, out_of_memory, invalid_pointer,
                         device_not_found, context_mismatch, unsupported, sycl_error, async_error>);
static_assert(std::array{CISTERN_VERSION_MAJOR, CISTERN_VERSION_MINOR, CISTERN_VERSION_PATCH} >=
              std::array{1, 0, 0});
static_assert(host_accessible(kind::pinned) && host_accessible(kind::shared) &&
              to_string(kind::host) == "host");
static_assert(memory_range<buffer<int>> && lasting_range<view<int>> &&
              writable_range<std::span<int>> && copyable_to<view<const int>, view<int>>);
static_assert(std::is_same_v<element_of<view<int>>, view<int>::element_type>);
static_assert(std::is_same_v<buffer<int>::value_type, view<int>::value_type>);
static_assert(buffer<int>::memory_kind == kind::device &&
              view<int, kind::host>::memory_kind == kind::host);

void devices_and_queues(const device& d, const queue& q) {
  const device_info& i = d.info();
  EXPECT(!(i.resource + i.name + i.type + i.backend).empty() && i.memory_bytes > 0 &&
         i.device_memory);
  EXPECT(i.pinned_memory || i.shared_memory || i.virtual_memory || i.fp64 || i.integrated);
  EXPECT(!devices().empty() && device{i.resource} == d && device(i.resource, 0) == d &&
         device{d.sycl_device()} == d);
  EXPECT(device{sycl::default_selector_v}.info().device_memory &&
         resource_root("/gpu/sycl:device_id=1") == "/gpu/sycl");
  for (const budget& b :
       {budget{1 << 30}, budget{"50%/ranks"}, budget{std::string{"1GiB"}}, budget{}})
    d.set_budget(b);
  EXPECT(d.budget_bytes() == SIZE_MAX && budget{"1k"}.text() == "1k" &&
         q.sycl_queue().get_context() == d.sycl_context());

  const queue other{d, queue_options{.profiling = false,
                                     .on_error = [](const std::exception_ptr&) {},
                                     .high_priority = true}};
  other.wait_for(q);
  other.wait_for(q.sycl_queue());
  other.wait_for(event_list{});
  other.wait();
  d.set_default_queue(other);
  set_default_queue(q.sycl_queue());
  EXPECT(d.default_queue() == q && default_queue() == q &&
         queue{q.sycl_queue()} == queue_ref{q}.handle() && q.get_device() == d);
  EXPECT(async_error("", {}).causes().empty());
}

void raw_memory_and_pools(const device& d, const queue& q) {
  int* p = allocate<int>(q, 4, kind::device,
                         allocation_options{.alignment = 512,
                                            .ready = readiness::automatic,
                                            .label = "p",
                                            .place = source_line{"f", 1}});
  p = reallocate(q, p, 8,
                 {.ready = readiness::queue_order, .place = std::source_location::current()});
  used_on(q, p);
  const block_info found = lookup(p).value();
  EXPECT(found.start == p && found.bytes == 32 && found.memory == kind::device && found.owner == d);
  deallocate(q, p);
  deallocate(q, try_allocate<int>(q.sycl_queue(), 1, kind::pinned, {.ready = readiness::idle}),
             event_list{});
  EXPECT(check_memory().empty() && source_line{}.line == 0 && *source_line{}.file == '\0');

  const pool own{d, kind::device,
                 pool_options{.budget = "1GiB",
                              .backing = backing::slabs,
                              .caching = true,
                              .check = false,
                              .release_threshold = 0,
                              .pending_limit = 1,
                              .on_out_of_memory = [](std::size_t) { return false; }}};
  own.reserve(1024);
  own.set_budget(1 << 24);
  p = own.allocate<int>(q, 1, {});
  const statistics s = own.stats();
  EXPECT(s.live_bytes == 4 && s.live_blocks == 1 && s.allocations == 1 && s.peak_live_bytes == 4 &&
         s.pending_bytes + s.queue_calls == 0);
  EXPECT(s.reserved_bytes == s.peak_reserved_bytes && s.largest_free_bytes > 0 &&
         s.driver_calls() == s.driver_allocations + s.driver_frees);
  EXPECT(own.owns(p) && own.memory_kind() == kind::device &&
         own.backing() != backing::virtual_memory && own.get_device() == d);
  own.deallocate(q, p);
  EXPECT(own.trim() + own.trim(0) > 0);
  set_default_pool(pool{q, kind::host});
  EXPECT(default_pool(q, kind::host) == default_pool(d, kind::host));

  const default_allocator unified;
  unified.deallocate(unified.reallocate(unified.allocate(8, {}), 16, 8, {}));
  EXPECT(unified.memory_kind() == kind::shared && unified == default_allocator{kind::shared});
}

void containers(const device& d, const queue& q) {
  buffer<int> a{q, 2};
  buffer<int> b{placement{q, default_pool(q)}, 2, 7, {}};
  buffer<int, kind::pinned> c{d, std::vector{1, 2}};
  a.swap(b);
  a.reserve(9);
  a.resize(3);
  a.resize(4, 5);
  a.shrink_to_fit();
  a.clone().reset();
  a.set(2, 6);
  a.used_on(q);
  b.resize_for_overwrite(1);
  EXPECT(a.clone().to_vector() == std::vector{7, 7, 6, 5} && a.get(0) == 7 &&
         a.capacity() == a.size() && a.get_queue() == placement{q}.get_queue());
  EXPECT(c[1] == 2 && c.end() - c.begin() == 2 && buffer<int>{}.share()->empty() &&
         buffer{q.sycl_queue(), c}.data() != nullptr);

  const view<const int, kind::pinned> v = c.view(0, 2).subview(0, 2).subview(1);
  v.used_on(q);
  EXPECT(v[0] == 2 && v.end() - v.begin() == 1 && !v.empty() &&
         view<int>{a.data(), 4}.size() == view_of(a).size() && v.data() != c.view().data());

  memory_resource resource{q, kind::shared};
  const allocator<int, kind::shared> shared{q};
  EXPECT(std::pmr::vector<int>(1, 3, &resource)[0] == std::vector<int, allocator<int>>(1, 3)[0] &&
         shared.where() == placement{q});
}

void transfers(const queue& q) {
  std::vector host{1, 2, 3, 4};
  buffer<int, kind::shared> a{q, 4};
  const event done = copy(q, host, a, {fill(q, a, 0, {})});
  EXPECT(done.duration().count() >= 0 &&
         done.get_profiling_info<sycl::info::event_profiling::command_end>() > 0);
  const sycl::event plain = copy_async(q, a, host, {prefetch(q, a, {}), event{}});
  copy(q, host, layout{.offset = 0, .row_pitch = 2, .slice_pitch = 0}, a, layout{1, 2},
       extent{.x = 1, .y = 2, .z = 1}, {plain});
  copy_async(q, a, {}, host, {}, {4}).wait();
  EXPECT(host == std::vector{1, 1, 3, 3});

  batch pieces;
  pieces.add(host, a);
  copy(q, pieces, {});
  pieces.clear();
  const transfer_options now = get_transfer_options();
  set_transfer_options({.threads = now.threads,
                        .pinned_bytes = now.pinned_bytes,
                        .staging_threshold = now.staging_threshold,
                        .stage_on_cpu = now.stage_on_cpu});
  EXPECT(pieces.size() == 0);
}

void accessors(const queue& q) {
  std::vector host{1, 2};
  const sycl::buffer<int> storage{sycl::range<1>{4}};
  const buffer_range<int> half{storage, 2, 2};
  fill(q, buffer_range{half.buffer()}, 0);
  copy(q, host, half);
  copy(q, half, buffer_range{storage, 0, half.offset()});
  copy(q, half, host);

  buffer_map map;
  int* const p = map.allocate<int>(4);
  map.fill(q, p, 4, 0);
  map.upload(q, host.data(), p, half.size());
  map.copy(q, p, p + 2, 2);
  q.sycl_queue().submit([&](sycl::handler& group) {
    const mapped_accessor<int, sycl::access_mode::read_write> out = map.access(group, p);
    const auto in = map.access<sycl::access_mode::read>(group, host.data(), 2);
    const auto whole = half.access<sycl::access_mode::read>(group);
    group.single_task([=] { out[out.size() - 1] += in[0] + static_cast<int>(whole.size()); });
  });
  map.download(q, p + 2, host.data(), 2);
  EXPECT(host == std::vector{1, 5} && map.contains(p) && map.range(p, 1).size() == sizeof(int));
  map.deallocate(p);
  map.deallocate_all();
}

}  // namespace

int main() {
  const cistern::device d;
  const cistern::queue q{d, {.profiling = true}};
  devices_and_queues(d, q);
  raw_memory_and_pools(d, q);
  containers(d, q);
  transfers(q);
  accessors(q);
}
