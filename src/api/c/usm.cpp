// <cistern/detail/usm.h>
#include <cistern/detail/usm.h>

#include "api/c/boundary.hpp"

using namespace cistern;
using namespace cistern::c_api;

namespace {

// It owns nothing, and counts only while the group is among the thread's recent queues and has lost
// no member. The group then keeps the key's queue and context alive, so no other has their hashes.
struct remembered_group {
  cistern_usm_key key;
  std::uint64_t id;  // of the group's timeline
  std::uint64_t departures;
};

struct usm_thread {
  std::array<remembered_group, 4> groups;  // the newest first
  kind latest;                             // of its allocations, and so likely of its next free
};

[[gnu::tls_model("initial-exec")]] constinit thread_local usm_thread this_usm_thread{};

cistern_usm_group lend(engine::queue_state& group) {
  return reinterpret_cast<cistern_usm_group>(&group);
}

engine::queue_state& borrowed(cistern_usm_group group) {
  return *reinterpret_cast<engine::queue_state*>(group);
}

// Frees USM that is in no pool, as code that was not ported allocates. False for other memory.
bool free_plain_usm(engine::queue_state& group, void* pointer) {
  engine::adopted_usm& adopted = engine::process::get().adopted_blocks;
  core::dependencies work;
  work.add(group.order, group.order->now());
  if (adopted.free_after(pointer, std::move(work))) return true;
  adopted.release(true);  // so that one of those that is freed twice is no longer USM

  // Some runtimes call every pointer USM, even one into the stack.
  core::context_api& runtime = group.home->api;
  const kind memory = runtime.classify(pointer);
  if (memory == kind::host || runtime.classify(&memory) != kind::host) return false;
  runtime.source(memory).release({core::address_of(pointer), 0});
  return true;
}

[[gnu::noinline]] void free_any_usm(engine::queue_state& group, void* pointer) {
  if (engine::resource::holding(pointer) || !free_plain_usm(group, pointer))
    engine::deallocate_anywhere(group, pointer);
}

}  // namespace

cistern_usm_group cistern_usm_recall(const cistern_usm_key* key) {
  if (engine::this_thread == nullptr || core::forked) return nullptr;
  for (const auto& [known, id, departures] : this_usm_thread.groups) {
    if (known.queue != key->queue || known.context != key->context || known.device != key->device)
      continue;
    for (const auto& q : engine::this_thread->recent) {
      if (q && q->order->id() == id && q->group->departures() == departures) return lend(*q);
    }
  }
  return nullptr;
}

cistern_status cistern_usm_remember(const cistern_usm_key* key, cistern_queue queue,
                                    cistern_usm_group* group) {
  return guarded([&] {
    const auto found = queue_of(queue).home->group();
    const std::uint64_t departures = found->group->departures();
    if (key->queue != 0) engine::queue_set::join(*found, queue_of(queue));
    *group = lend(engine::adopt(found->handle, nullptr));

    // Where contexts share their memory, the group may keep another than the caller's.
    if (key->queue == 0 && key->context != found->home->address_space) return;
    auto& groups = this_usm_thread.groups;
    std::shift_right(groups.begin(), groups.end(), 1);
    groups.front() = {*key, found->order->id(), departures};
  });
}

cistern_status cistern_usm_allocate(cistern_usm_group group, cistern_kind kind, size_t bytes,
                                    size_t alignment, const char* file, unsigned line,
                                    void** pointer) {
  return guarded([&] {
    this_usm_thread.latest = kind_of(kind);
    const cistern_allocation_options options{std::max(alignment, core::granule),
                                             CISTERN_READY_AUTOMATIC, nullptr};
    *pointer = allocate_on(borrowed(group), kind, bytes, &options, line_of(file, line));
  });
}

cistern_status cistern_usm_free(cistern_usm_group group, void* pointer) {
  return guarded([&] {
    engine::queue_state& q = borrowed(group);
    engine::resource* const likely = q.home->existing_default_pool(this_usm_thread.latest);
    if (likely == nullptr || !likely->deallocate_quickly(q, pointer)) free_any_usm(q, pointer);
  });
}

int cistern_usm_is_forked() { return core::forked ? 1 : 0; }
