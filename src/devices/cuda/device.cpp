#include "devices/cuda/device.hpp"

#include "base/options.hpp"
#include "devices/cuda/memory.hpp"
#include "devices/cuda/stream.hpp"

namespace cistern::on_cuda {
namespace {

core::device_facts facts_of(const device& card) {
  constexpr int is_integrated = 18;
  constexpr int has_managed_memory = 83;
  constexpr int has_concurrent_managed_access = 89;
  constexpr int reaches_registered_memory_at_its_address = 91;
  constexpr int uses_host_page_tables = 100;
  constexpr int has_virtual_memory = 102;

  std::array<char, 256> name{};
  std::string uuid(16, '\0');
  std::size_t bytes = 0;
  int version = 0;
  cu().DeviceGetName(name.data(), name.size() - 1, card.ordinal);
  cu().DeviceGetUuid(uuid.data(), card.ordinal);
  cu().DeviceTotalMem(&bytes, card.ordinal);
  cu().DriverGetVersion(&version);
  return {
      .info = {.resource = {},
               .name = name.data(),
               .type = "gpu",
               .backend = "cuda",
               .memory_bytes = bytes,
               .integrated = card.attribute(is_integrated) != 0,
               .device_memory = true,
               .pinned_memory = true,
               .shared_memory = card.attribute(has_managed_memory) != 0,
               .virtual_memory = card.attribute(has_virtual_memory) != 0,
               .fp64 = true,
               .runtime = "driver"},
      .uuid = uuid,
      .driver_version = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
      .ordinal = card.ordinal,
      .shares_pinned_allocations = true,
      .shares_shared_allocations = card.attribute(has_concurrent_managed_access) != 0,
      .free_waits_for_device = true,
      .kernels_reach_pinned_ranges = card.attribute(reaches_registered_memory_at_its_address) != 0,
      .copies_pageable_at_once = card.attribute(uses_host_page_tables) == 0};
}

card_list list_cards() try {
  if (!cu().Init) return {{}, "NVIDIA's driver, libcuda.so.1, is not on the loader's path"};
  cu().Init(0);
  int count = 0;
  cu().DeviceGetCount(&count);
  card_list found{{}, count == 0 ? "NVIDIA's driver lists no card" : ""};
  for (int ordinal = 0; ordinal < count; ++ordinal) found.cards.push_back(new device{ordinal});
  return found;
} catch (const error& failure) {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string hint =
      visible != nullptr ? ", and CUDA_VISIBLE_DEVICES is " + core::excerpt(visible) : "";
  return {{}, fmt::format("NVIDIA's driver did not start: {}{}", failure.what(), hint)};
}

}  // namespace

const card_list& find_cards() {
  static const auto* const found = new card_list{list_cards()};
  return *found;
}

device& card_of(handle stream) {
  const auto& [cards, why_none] = find_cards();
  if (cards.empty()) throw device_not_found{why_none};
  handle context = nullptr;
  core::address_of(stream) <= per_thread_stream ? cu().CtxGetCurrent(&context)
                                                : cu().StreamGetCtx(stream, &context);
  if (context == nullptr) return *cards.front();
  const auto known =
      std::ranges::find_if(cards, [&](const device* d) { return d->has_context(context); });
  if (known != cards.end()) return **known;

  const context_scope inside{context};
  int ordinal = 0;
  cu().CtxGetDevice(&ordinal);
  return *cards.at(static_cast<std::size_t>(ordinal));
}

device::device(int number) : ordinal{number}, facts_{facts_of(*this)} {
  for (const kind memory : {kind::device, kind::pinned, kind::shared})
    sources_[static_cast<std::size_t>(memory)] = make_source(*this, memory);
}

int device::attribute(int which) const {
  int value = 0;
  cu().DeviceGetAttribute(&value, which, ordinal);
  return value;
}

handle device::context() const {
  handle primary = context_;
  if (primary != nullptr) return primary;
  // Every thread gets the same, and it is never released.
  cu().DevicePrimaryCtxRetain(&primary, ordinal);
  std::uint64_t id = 0;
  cu().CtxGetId(primary, &id);
  context_id_ = id;
  return context_ = primary;
}

// A primary context keeps its handle through a reset. It is destroyed, and gets a new number when
// somebody starts it again.
bool device::was_reset() const {
  std::uint64_t id = 0;
  const status result = cu().CtxGetId.attempt(context(), &id);
  if (result == status::success) return id != context_id_;
  return result == status::context_is_destroyed || result == status::invalid_context;
}

context_scope device::enter() const {
  if (was_reset()) [[unlikely]] {
    throw driver_error{fmt::format(
        "CUDA device {} has been reset, which destroyed Cistern's memory and queues on it; call "
        "cudaDeviceReset only after the last use of Cistern on that card",
        ordinal)};
  }
  return context_scope{context()};
}

std::shared_ptr<core::context_api> device::open(bool /*own_context*/) {
  std::ignore = context();
  return {std::shared_ptr<void>{}, this};
}

void device::synchronize() const {
  const context_scope inside = enter();
  cu().CtxSynchronize();
}

// ---- Other cards

bool device::has_path_to(const device& other) const {
  int has_path = 1;
  if (&other != this) cu().DeviceCanAccessPeer(&has_path, ordinal, other.ordinal);
  return has_path != 0;
}

// Every card reaches pinned and managed memory.
bool device::gain_access(const core::device_api& other, kind memory) {
  const core::device_facts& theirs = other.facts();
  const device* const peer =
      theirs.info.backend == "cuda" ? find_cards().numbered(theirs.ordinal) : nullptr;
  if (peer == nullptr || memory != kind::device) return peer != nullptr;
  return has_access_.with([&](auto& known) {
    if (!known.contains(peer)) known.emplace(peer, enable_access_to(*peer));
    return known[peer];
  });
}

// The driver may still refuse, as when a card has all the peers that it can have.
bool device::enable_access_to(const device& peer) const {
  if (!core::options::peer_access.read() || !has_path_to(peer)) return false;
  if (&peer == this) return true;
  const context_scope inside = enter();
  const status result = cu().CtxEnablePeerAccess.attempt(peer.context(), 0);
  return result == status::success || result == status::peer_access_already_enabled;
}

// ---- Kernels

handle device::function(const char* ptx, const char* name) const {
  return modules_and_functions_.with([&](auto& known) {
    if (known[ptx] == nullptr) cu().ModuleLoadData(&known[ptx], ptx);
    if (known[name] == nullptr) cu().ModuleGetFunction(&known[name], known[ptx], name);
    return known[name];
  });
}

// A driver may lack its compiler, as in some containers. Its own copies must then do.
bool device::has_kernels() const {
  std::call_once(asked_for_kernels_, [&] {
    if (!core::options::kernels.read()) return;
    const context_scope inside = enter();
    try {
      has_kernels_ = function(library_ptx, detail::kernels::copy_pieces::name) != nullptr;
    } catch (const driver_error& failure) {
      core::warn(fmt::format("fills, boxes and batches will be slow: {}", failure.what()));
    }
  });
  return has_kernels_;
}

// ---- Streams

std::shared_ptr<core::stream> device::make_stream(const queue_options& /*options*/,
                                                  std::shared_ptr<core::error_log> errors) {
  return std::make_shared<stream>(*this, std::move(errors));
}

std::shared_ptr<core::stream> device::wrap(void* native, std::function<void()> on_release) {
  return std::make_shared<stream>(*this, native, std::move(on_release));
}

void device::require_own(handle stream) const {
  const context_scope inside = enter();
  handle its_context = nullptr;
  cu().StreamGetCtx(stream, &its_context);
  if (has_context(its_context)) return;
  throw context_mismatch{fmt::format(
      "this stream is of CUDA device {}, and not of the primary context of CUDA device {}",
      card_of(stream).ordinal, ordinal)};
}

// ---- Memory

std::optional<std::size_t> device::free_bytes() const {
  const context_scope inside = enter();
  std::size_t left = 0;
  std::size_t total = 0;
  cu().MemGetInfo(&left, &total);
  return left;
}

kind device::classify(const void* pointer) const {
  constexpr std::array memory_type_and_is_managed{2, 8};
  constexpr unsigned on_host = 1;
  unsigned type = 0;
  unsigned is_managed = 0;
  std::array<void*, 2> answers{&type, &is_managed};
  const context_scope inside = enter();
  cu().PointerGetAttributes(2, memory_type_and_is_managed.data(), answers.data(), pointer);
  if (is_managed != 0) return kind::shared;
  if (type == 0) return kind::host;
  return type == on_host ? kind::pinned : kind::device;
}

bool device::pin(core::range memory) {
  constexpr unsigned for_every_card = 3;  // portable and mapped
  const context_scope inside = enter();
  return cu().MemHostRegister.attempt(memory.start, memory.size, for_every_card) == status::success;
}

void device::unpin(address start) { give_back(cu().MemHostUnregister, start); }

std::size_t device::export_allocation(address inside_it, core::driver_handle& name) {
  const context_scope inside = enter();
  core::range whole;
  cu().MemGetAddressRange(&whole.start, &whole.size, inside_it);
  cu().IpcGetMemHandle(&name, whole.start);
  return inside_it - whole.start;
}

address device::import_allocation(const core::driver_handle& name, int exporting_process) {
  constexpr unsigned lazy_peer_access = 1;
  core::require_other_process(exporting_process);
  const context_scope inside = enter();
  address start = 0;
  cu().IpcOpenMemHandle(&start, name, lazy_peer_access);
  return start;
}

void device::close_import(address allocation) { give_back(cu().IpcCloseMemHandle, allocation); }

}  // namespace cistern::on_cuda
