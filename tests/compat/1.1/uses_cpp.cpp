// Uses every C and C++ name that release 1.1 added. Never edit this file.
#include <cistern/cistern.h>
#include <cistern/cistern.hpp>

#include <vector>

#include "programs/expect.h"

namespace {

void use_transfers(const cistern::queue& q) {
  std::vector<int> host(64, 1);
  cistern::buffer<int> values{q, 64};
  cistern::batch pieces;
  pieces.add(host, values);
  EXPECT(pieces.pieces().size() == 1);

  static_assert(cistern::single_event<sycl::event> && cistern::single_event<cistern::event>);
  cistern::event e = cistern::fill(q, values, 0, sycl::event{});
  e = cistern::copy(q, host, values, e);
  e = cistern::copy_async(q, host, values, e);
  e = cistern::copy(q, host, {}, values, {}, {8, 8}, e);
  e = cistern::copy_async(q, host, {}, values, {}, {8, 8}, e);
  e = cistern::copy(q, pieces, e);
  e = cistern::prefetch(q, values, e);
  q.wait_for(e);
  cistern::deallocate(q, cistern::allocate<int>(q, 1), e);

  cistern::background_copy running = cistern::copy_in_background(q, host, values);
  running.wait();
  EXPECT(running.ready());
  cistern::copy_in_background(q, pieces).wait();
  cistern::copy_in_background(q, pieces, e).wait();
  cistern::copy_in_background(q, values, host, e).wait();
  const cistern::scoped_pin pin{q, host};
  EXPECT(!pin.is_pinned() || q.get_device().info().type == "gpu");
}

void use_bytes(const cistern::queue& q) {
  namespace untyped = cistern::untyped;
  void* block = untyped::allocate(q, 4, cistern::kind::device, {});
  block = untyped::reallocate(q, block, 8, 0, {});
  std::array<std::byte, 8> host{std::byte{7}};
  const untyped::region there{block, 8, cistern::kind::device};
  const untyped::piece down{there, {host.data(), 8}};
  untyped::fill(q, there, std::span{host}.first(1), {});
  untyped::prefetch(q, there, {});
  untyped::copy(q, down, {}, untyped::completion::all);
  untyped::copy(q, untyped::box_piece{down.from, {}, down.to, {}, {8}, 1}, {},
                untyped::completion::host_ends);
  untyped::copy(q, std::span{&down, 1}, {});
  untyped::copy_in_background(q, {down}, {}).get();
  untyped::deallocate_or_warn(q, block);
  EXPECT(host[7] == std::byte{7} && untyped::completion::later != untyped::completion::all);
}

void use_ownership(const cistern::queue& q) {
  const cistern::queue_group group{q};
  const cistern::queue_group same{q.sycl_queue().get_context(), q.get_device().sycl_device()};
  same.add(q);
  cistern::buffer<int, cistern::kind::pinned> list{group.as_queue(), 0};
  list.push_back(3);
  void* const plain = cistern::release_usm(group, cistern::allocate<int>(group, 1));
  cistern::adopt_usm(group, plain);
  cistern::deallocate(group, plain);
  group.wait();
  group.remove(q);
  cistern::release_pools(q.sycl_queue().get_context());
  EXPECT(list[0] == 3 && q.get_device().free_bytes().value_or(1) > 0);
}

void use_c(const cistern::queue& q) {
  sycl::context context = q.sycl_queue().get_context();
  sycl::device on = q.sycl_queue().get_device();
  cistern_device device = nullptr;
  cistern_queue member = nullptr;
  cistern_queue group = nullptr;
  void* block = nullptr;
  std::size_t left = 0;
  std::size_t total = 0;
  EXPECT(!cistern_device_open("auto", &device));
  EXPECT(cistern_device_memory(device, &left, &total) != CISTERN_INVALID_ARGUMENT && total > left);
  EXPECT(!cistern_queue_create(device, &member) && !cistern_queue_join_group(member));
  EXPECT(!cistern_queue_group(&context, &on, &group) &&
         !cistern_allocate(group, CISTERN_KIND_DEVICE, 8, &block));
  EXPECT(!cistern_release_usm(group, &block) && !cistern_adopt_usm(group, block) &&
         !cistern_deallocate(group, block));
  EXPECT(!cistern_release_pools(&context));
  EXPECT(!cistern_queue_release(group) && !cistern_queue_release(member) &&
         !cistern_device_release(device));
}

}  // namespace

int main() {
  const cistern::queue q{cistern::device{}};
  use_transfers(q);
  use_bytes(q);
  use_ownership(q);
  use_c(q);
}
