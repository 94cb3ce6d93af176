// Uses every C and C++ name that release 1.1 added. Never edit this file.
// The adapters are used by the examples and by tests/adapters.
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

// Runs what only some backends have.
void if_supported(const std::function<void()>& use) {
  try {
    use();
  } catch (const cistern::unsupported& failure) {
    std::puts(failure.what());
  }
}

void use_residency(const cistern::queue& q) {
  const cistern::pool own{q};
  own.set_spill_limit("1MiB");
  cistern::spillable_buffer<int> tile{q, own, 8, {.label = "tile"}};
  const cistern::spillable_buffer<int> plain{q, 8};
  tile.prefetch(q);
  cistern::fill(q, tile.hold(q).view(), 1);
  const cistern::held<const int> reading = tile.hold_for_reading(q);
  const cistern::untyped::spillable bytes{q, own, 8, {}};
  EXPECT(bytes.hold(q, true) != nullptr && !bytes.is_spilled() && !tile.is_spilled());
  bytes.let_go(q);
  const cistern::spill_statistics s = own.spill_stats();
  EXPECT(s.spilled_bytes + s.host_bytes + s.spills + s.bytes_copied_out + s.bytes_copied_in == 0);
  EXPECT(plain.hold(q).view().size() == tile.size() && cistern::has_kernels(q.get_device()));

  static_assert(std::derived_from<cistern::pool_suspended, cistern::error>);
  cistern::discard_on_suspend(reading.view().data());
  if_supported([&] { own.suspend(); });
  own.resume();
  EXPECT(!own.is_suspended());

  cistern::graph_memory{q}.add(q);
  cistern::start_recording("/dev/null");
  cistern::stop_recording();
  if_supported(
      [&] { cistern::adopt_stream(q.get_device(), cistern::native_stream(q), [] {}).wait(); });
  if_supported([&] {
    const cistern::buffer<int> block{q, 1};
    const cistern::exported_block exported{q, block.data()};
    const cistern::ipc_handle handle = exported.handle();
    try {
      const cistern::imported_block imported{q, handle};
      EXPECT(imported.data() == nullptr && imported.size() == 0);
    } catch (const cistern::invalid_argument& own_handle) {
      std::puts(own_handle.what());
    }
  });
}

void use_c_residency() {
  cistern_device device = nullptr;
  cistern_queue q = nullptr;
  EXPECT(!cistern_device_open("auto", &device) && !cistern_queue_create(device, &q));
  EXPECT(!cistern_queue_leave_group(q));

  cistern_spillable tile = nullptr;
  cistern_spill_statistics s{};
  void* block = nullptr;
  EXPECT(!cistern_set_spill_limit(q, "1GiB") && !cistern_spillable_create(q, 64, &tile));
  EXPECT(!cistern_spillable_prefetch(q, tile) && !cistern_spillable_hold(q, tile, 1, &block));
  EXPECT(!cistern_discard_on_suspend(block) &&
         cistern_spillable_release(tile) == CISTERN_INVALID_ARGUMENT);

  std::array<char, CISTERN_IPC_HANDLE_BYTES> handle{};
  cistern_export exported = nullptr;
  cistern_import imported = nullptr;
  std::size_t bytes = 0;
  if (!cistern_export_create(q, block, handle.data(), &exported))
    EXPECT(!cistern_export_release(exported));
  EXPECT(cistern_import_create(q, handle.data(), handle.size(), &imported) ==
         CISTERN_INVALID_ARGUMENT);
  EXPECT(cistern_import_data(imported, &block, &bytes) && cistern_import_release(imported));
  EXPECT(!cistern_spillable_let_go(q, tile) && !cistern_spillable_release(tile));
  EXPECT(!cistern_get_spill_statistics(q, &s) && s.spills == 0);

  if (!cistern_suspend(q))
    EXPECT(cistern_allocate(q, CISTERN_KIND_DEVICE, 1, &block) == CISTERN_POOL_SUSPENDED);
  EXPECT(!cistern_resume(q));

  cistern_graph_memory memory = nullptr;
  EXPECT(!cistern_graph_memory_create(q, &memory) && !cistern_graph_memory_add(memory, q) &&
         !cistern_graph_memory_release(memory));

  cistern_queue adopted = nullptr;
  if (!cistern_queue_stream(q, &block))
    EXPECT(!cistern_queue_adopt_stream(device, block, &adopted) && !cistern_queue_release(adopted));
  EXPECT(!cistern_queue_release(q) && !cistern_device_release(device));
}

}  // namespace

int main() {
  const cistern::queue q{cistern::device{}};
  use_transfers(q);
  use_bytes(q);
  use_ownership(q);
  use_c(q);
  use_residency(q);
  use_c_residency();
}
