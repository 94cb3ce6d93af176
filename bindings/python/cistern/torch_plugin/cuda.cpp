// PyTorch's CUDA allocator, on Cistern.
#include <c10/core/impl/GPUTrace.h>
#include <c10/util/ScopeExit.h>

#include <cstring>

#include "copies.hpp"
#include "history.hpp"
#include "private_pools.hpp"

namespace cistern::torch_plugin {
namespace {

using c10::cuda::CUDAStream;

// The start of the handle of a block in virtual memory. _torch_sharing.py knows the rest.
constexpr std::string_view in_pages = "cistern";

class cuda_allocator final : public forwarding_allocator {
public:
  static cuda_allocator& get() {
    static auto* const only = new cuda_allocator;  // tensors may be freed at any point of exit
    return *only;
  }

  std::string name() override { return "cistern"; }

  // ---- Blocks

  c10::DataPtr allocate(std::size_t bytes) override {
    if (!native.isEnabled()) return native.allocate(bytes);
    const CUDAStream stream = c10::cuda::getCurrentCUDAStream();
    return owning(allocate_on(stream, bytes), stream.device());
  }
  void* raw_alloc(std::size_t bytes) override {
    return allocate_on(c10::cuda::getCurrentCUDAStream(), bytes);
  }
  void* raw_alloc_with_stream(std::size_t bytes, cudaStream_t handle) override {
    const CUDAStream now = c10::cuda::getCurrentCUDAStream();
    return allocate_on(
        now.stream() == handle ? now : c10::cuda::getStreamFromExternal(handle, now.device_index()),
        bytes);
  }

  void raw_delete(void* start) override {
    const std::optional<block> b = tensors_.remove(start);
    if (!b || b->is_private) return native.raw_delete(start);
    if (const auto* sanitizer = c10::impl::GPUTrace::get_trace())
      (*sanitizer)->trace_gpu_memory_deallocation(c10::kCUDA, std::uintptr_t(start));
    history_.note_free(start, *b);
    b->is_external ? pools_.free_after_device(b->device, start, b->bytes)
                   : check(cistern_deallocate(queue_for{b->device, b->stream}, start));
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return free_block; }

  using forwarding_allocator::recordStream;
  void recordStream(const c10::DataPtr& data, CUDAStream stream) override {
    if (data.get_deleter() != free_block) return native.recordStream(data, stream);
    const std::optional<block> b = tensors_.find(data.get());
    if (!b || (b->stream == stream.stream() && b->device == stream.device_index())) return;
    if (b->is_private) {
      c10::DataPtr as_its_own{data.get(), data.get(), native.raw_deleter(), data.device()};
      const auto lent_only = c10::make_scope_exit([&] { as_its_own.release_context(); });
      return native.recordStream(as_its_own, stream);
    }
    if (is_external(stream)) {
      if (stream.device_index() != b->device) pools_.always_wait_for(stream.device_index());
      return tensors_.mark_external(data.get());
    }
    check(cistern_record_use(queue_for{stream}, data.get()));
  }

  void* getBaseAllocation(void* start, std::size_t* size) override {
    const std::optional<block> b = tensors_.find(start);
    if (!b || b->is_private) return native.getBaseAllocation(start, size);
    if (size != nullptr) *size = b->size();
    return start;
  }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    native.copy_data(to, from, bytes);
  }

  // Between two cards with no path, only the call that names both can reach virtual memory.
  cudaError_t memcpyAsync(void* to, int to_device, const void* from, int from_device,
                          std::size_t bytes, cudaStream_t stream, bool has_path) override {
    return has_path || to_device == from_device
               ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream)
               : cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, stream);
  }

  // ---- The pool as a whole

  // A program may count on this to wait for the device, as cudaFree does.
  void emptyCache(MempoolId_t pool) override {
    native.emptyCache(pool);
    if (pools_.any_is_open()) return;
    pools_.finish_frees();
    for (const DeviceIndex device : devices_in_use()) {
      const c10::cuda::CUDAGuard current{device};
      if (pool == every_pool) {
        C10_CUDA_CHECK(cudaDeviceSynchronize());
        trim(queue_for{device});
      }
      note_private_segments(device);
      history_.note_trim(device);
    }
  }

  void setMemoryFraction(double fraction, DeviceIndex device) override {
    native.setMemoryFraction(fraction, device);  // which checks both
    set_fraction(device, fraction);
  }
  double getMemoryFraction(DeviceIndex device) override {
    return static_cast<double>(figures_of(queue_for{device}).budget_bytes) /
           static_cast<double>(getMemoryInfo(device).second);
  }

  // cuDNN asks, to choose the size of a workspace.
  void cacheInfo(DeviceIndex device, std::size_t* largest_block) override {
    const pool_figures pool = figures_of(queue_for{device});
    const std::size_t room = pool.budget_bytes - std::min(pool.budget_bytes, pool.reserved_bytes);
    *largest_block = std::max(
        {*largest_block, pool.largest_free_bytes, std::min(room, getMemoryInfo(device).first)});
  }

  void attachOutOfMemoryObserver(caching::OutOfMemoryObserver observer) override {
    native.attachOutOfMemoryObserver(observer);
    const std::lock_guard lock{mutex_};
    observers_.push_back(std::move(observer));
  }

  // ---- Statistics

  DeviceStats getDeviceStats(DeviceIndex device) override {
    const DeviceStats own = native.getDeviceStats(device);
    pool_figures pool = figures_of(queue_for{device});
    pool.reserved_bytes += state_of(device).foreign_bytes;
    DeviceStats all = tensors_.stats(device, pool);
    all.num_ooms += own.num_ooms;
    all.max_split_size = own.max_split_size;
#if TORCH_VERSION_MINOR >= 13
    all.reserved_bytes_by_private_pools = own.reserved_bytes_by_private_pools;
#endif
    return all;
  }
  void resetAccumulatedStats(DeviceIndex device) override {
    getDeviceStats(device);
    native.resetAccumulatedStats(device);
    tensors_.reset_totals(device);
  }
  void resetPeakStats(DeviceIndex device) override {
    getDeviceStats(device);
    native.resetPeakStats(device);
    tensors_.reset_peaks(device);
  }

  // ---- History

#if TORCH_VERSION_MINOR >= 11
  void recordHistory(bool is_on, caching::CreateContextFn gather, std::size_t most_entries,
                     RecordContext stacks, bool clear,
                     const std::vector<std::string>& skipped) override {
    native.recordHistory(is_on, gather, most_entries, stacks, clear, skipped);
    history::settings wanted{is_on, gather, std::max<std::size_t>(most_entries, 1), stacks};
    for (const std::string& action : skipped) wanted.skipped.insert(action_named(action));
    history_.configure(wanted, clear);
  }
#else
  void recordHistory(bool is_on, caching::CreateContextFn gather, std::size_t most_entries,
                     RecordContext stacks, bool clear) override {
    native.recordHistory(is_on, gather, most_entries, stacks, clear);
    history_.configure({is_on, gather, std::max<std::size_t>(most_entries, 1), stacks}, clear);
  }
#endif

#if TORCH_VERSION_MINOR >= 11
  caching::SnapshotInfo snapshot(MempoolId_t pool, bool with_events) override {
    return completed(native.snapshot(pool, with_events), pool);
  }
#else
  caching::SnapshotInfo snapshot(MempoolId_t pool) override {
    return completed(native.snapshot(pool), pool);
  }
#endif

#if TORCH_VERSION_MINOR >= 12
  std::shared_ptr<c10::GatheredContext> getContextForPointer(const void* start) override {
    const std::optional<block> b = tensors_.find(start);
    return b && !b->is_private ? b->allocated_at : native.getContextForPointer(start);
  }
#endif

  void attachAllocatorTraceTracker(caching::AllocatorTraceTracker tracker) override {
    native.attachAllocatorTraceTracker(tracker);
    history_.attach(std::move(tracker));
  }
  void pushCompileContext(std::string& context) override {
    native.pushCompileContext(context);
    history::compile_contexts.push_back(context);
  }
  void popCompileContext() override {
    native.popCompileContext();
    if (!history::compile_contexts.empty()) history::compile_contexts.pop_back();
  }

  // ---- Private pools

#if TORCH_VERSION_MINOR >= 11
  using segment_source = std::shared_ptr<caching::CUDAAllocator>;
#else
  using segment_source = caching::CUDAAllocator*;
#endif
  void createOrIncrefPool(DeviceIndex device, MempoolId_t pool, segment_source source) override {
    pools_.retain(device, pool, source);
  }
  void beginAllocateToPool(DeviceIndex device, MempoolId_t pool,
                           std::function<bool(cudaStream_t)> takes) override {
    pools_.finish_frees();
    pools_.retain(device, pool, segment_source{});
    pools_.open(device, pool, takes);
  }
  void endAllocateToPool(DeviceIndex device, MempoolId_t pool) override {
    pools_.close(device, pool);
  }
  void releasePool(DeviceIndex device, MempoolId_t pool) override { pools_.release(device, pool); }
#if TORCH_VERSION_MINOR >= 11
  void setUseOnOOM(DeviceIndex device, MempoolId_t pool, bool is_used) override {
    pools_.use_on_shortage(device, pool, is_used);
  }
#else
  void setUseOnOOM(DeviceIndex device, MempoolId_t pool) override {
    pools_.use_on_shortage(device, pool, true);
  }
#endif

  // It frees and allocates blocks behind the ledger's back.
  caching::CheckpointDelta setCheckpointPoolState(
      DeviceIndex device, std::shared_ptr<caching::AllocatorState> state) override {
    caching::CheckpointDelta delta = native.setCheckpointPoolState(device, std::move(state));
    for (void* start : delta.ptrs_freed) tensors_.remove(start);
    const std::map<void*, std::size_t> sizes = private_block_sizes(delta);
    for (c10::DataPtr& data : delta.dataptrs_allocd) {
      tensors_.add(data.get(), {device, nullptr, sizes.at(data.get()), true}, std::nullopt);
      std::ignore = data.compare_exchange_deleter(native.raw_deleter(), free_block);
    }
    return delta;
  }

  // ---- Other processes

  caching::ShareableHandle shareIpcHandle(void* start) override {
    void* slab = nullptr;
    const layout where = cistern_torch_locate(start, &slab);
    if (where == layout::elsewhere) return native.shareIpcHandle(start);
    if (where == layout::in_pages) return {0, std::string{in_pages}};
    cudaIpcMemHandle_t handle{};
    C10_CUDA_CHECK(cudaIpcGetMemHandle(&handle, slab));
    return {static_cast<char*>(start) - static_cast<char*>(slab), {handle.reserved, sizeof handle}};
  }

  // By now the pages are mapped, and the handle has their address.
  std::shared_ptr<void> getIpcDevPtr(std::string handle) override {
    void* start = nullptr;
    if (handle.size() != in_pages.size() + sizeof start || !handle.starts_with(in_pages))
      return native.getIpcDevPtr(std::move(handle));
    std::memcpy(static_cast<void*>(&start), &handle[in_pages.size()], sizeof start);
    return {start, [](void* mapped) { warn_on_failure([&] { cistern_torch_unmap(mapped); }); }};
  }

private:
  static constexpr MempoolId_t every_pool{0, 0};

  struct device_state {
    std::once_flag first_use;
    std::atomic<bool> is_in_use{false};
    std::atomic<std::size_t> private_bytes{0};  // see private_pools::held_bytes
    std::atomic<std::size_t> foreign_bytes{0};  // see private_pools::foreign_bytes
  };

  static void free_block(void* start) {
    warn_on_failure([&] { get().raw_delete(start); });
  }
  static c10::DataPtr owning(void* start, c10::Device device) {
    return {start, start, free_block, device};
  }

  device_state& state_of(DeviceIndex device) { return devices_.at(std::size_t(device)); }

  std::vector<DeviceIndex> devices_in_use() {
    std::vector<DeviceIndex> used;
    for (DeviceIndex device = 0; device < c10::cuda::device_count(); ++device) {
      if (state_of(device).is_in_use) used.push_back(device);
    }
    return used;
  }

  void set_fraction(DeviceIndex device, double fraction) {
    set_budget(queue_for{device}, fraction * static_cast<double>(getMemoryInfo(device).second));
  }

  // PYTORCH_ALLOC_CONF may have set a fraction.
  void begin_to_use(DeviceIndex device) {
    std::call_once(state_of(device).first_use, [&] {
      const double fraction = native.getMemoryFraction(device);
      if (fraction < getMemoryFraction(device)) set_fraction(device, fraction);
      state_of(device).is_in_use = true;
    });
  }

  // True if the private pools have gained or lost a segment since the last call.
  bool note_private_segments(DeviceIndex device) {
    const std::size_t held = pools_.held_bytes(device);
    if (state_of(device).private_bytes.exchange(held) == held) return false;
    state_of(device).foreign_bytes = pools_.foreign_bytes(device);
    return true;
  }

  void* allocate_on(CUDAStream stream, std::size_t bytes) {
    if (bytes == 0) return nullptr;
    if (!native.isEnabled()) return native.raw_alloc_with_stream(bytes, stream);
    const block b{stream.device_index(), stream.stream(), bytes};
    if (!state_of(b.device).is_in_use) begin_to_use(b.device);
    if (pools_.serve(b.device, stream))
      return add_private(native.raw_alloc_with_stream(bytes, stream), b);

    for (bool may_retry = true;; may_retry = false) {
      try {
        return take_from_pool(b, is_external(stream));
      } catch (const std::bad_alloc& shortage) {
        if (void* const start = pools_.allocate_on_shortage(b.device, stream, bytes))
          return add_private(start, b);
        if (!may_retry) fail(b, shortage.what());
      }
      release_what_pytorch_holds();
    }
  }

  void* take_from_pool(block b, bool is_for_external_stream) {
    b.is_external = is_for_external_stream;
    b.allocated_at = history_.stack_if(RecordContext::STATE);
    const allocation made =
        allocate_for(b.device, b.is_external ? no_stream : b.stream, b.bytes, true);
    tensors_.add(made.block, b, made.reserved_bytes + state_of(b.device).foreign_bytes);
    history_.note_allocation(made.block, b, made.reserved_bytes);
    if (const auto* sanitizer = c10::impl::GPUTrace::get_trace())
      (*sanitizer)->trace_gpu_memory_allocation(c10::kCUDA, std::uintptr_t(made.block));
    return made.block;
  }

  void* add_private(void* start, block b) {
    b.is_private = true;
    std::optional<std::size_t> reserved;
    if (note_private_segments(b.device))
      reserved = figures_of(queue_for{b.device}).reserved_bytes + state_of(b.device).foreign_bytes;
    tensors_.add(start, b, reserved);
    return start;
  }

  // Tensors that other processes have let go of, and the pools of graphs that are gone.
  void release_what_pytorch_holds() {
    for (const std::string& callback : c10::FreeCudaMemoryCallbacksRegistry()->Keys())
      c10::FreeCudaMemoryCallbacksRegistry()->Create(callback)->Execute();
    if (!pools_.any_is_open()) native.emptyCache(every_pool);
    pools_.finish_frees();
  }

  [[noreturn]] void fail(block wanted, const std::string& why) {
    wanted.allocated_at = history_.stack_if(RecordContext::STATE);
    const std::size_t free_bytes = getMemoryInfo(wanted.device).first;
    const pool_figures pool = figures_of(queue_for{wanted.device});
    const DeviceStats stats = tensors_.stats(wanted.device, pool);
    tensors_.note_failure(wanted.device);
    history_.note_failure(wanted, free_bytes);
    c10::reportOutOfMemoryToProfiler(std::int64_t(wanted.bytes),
                                     std::size_t(stats.allocated_bytes[0].current),
                                     pool.reserved_bytes, {c10::kCUDA, wanted.device});
    std::unique_lock lock{mutex_};
    const auto observers = observers_;
    lock.unlock();
    for (const auto& observer : observers)
      observer(wanted.device, wanted.bytes, pool.budget_bytes, free_bytes);
    throw_out_of_memory("CUDA", wanted.bytes, why);
  }

  caching::SnapshotInfo completed(caching::SnapshotInfo snapshot, MempoolId_t pool) {
    if (pool != every_pool) return snapshot;
    for (const DeviceIndex device : devices_in_use()) history_.complete(snapshot, device);
    return snapshot;
  }

  std::map<void*, std::size_t> private_block_sizes(const caching::CheckpointDelta& delta) {
    std::map<void*, std::size_t> sizes;
    if (delta.dataptrs_allocd.empty()) return sizes;
    for (const caching::SegmentInfo& segment : native.snapshot(every_pool).segments) {
      auto* next = reinterpret_cast<char*>(segment.address);  // NOLINT(performance-no-int-to-ptr)
      for (const caching::BlockInfo& b : segment.blocks)
        sizes[std::exchange(next, next + b.size)] = b.size;
    }
    return sizes;
  }

  ledger tensors_{c10::kCUDA};
  history history_{tensors_, native};
  private_pools pools_{native};
  std::array<device_state, C10_COMPILE_TIME_MAX_GPUS> devices_;

  std::mutex mutex_;
  std::vector<caching::OutOfMemoryObserver> observers_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void cistern_torch_install(bool copies) {
  cuda_allocator& ours = cuda_allocator::get();
  caching::allocator = &ours;
  c10::SetAllocator(c10::kCUDA, &ours, UINT8_MAX);
  if (copies) take_over_copies();
}

}  // namespace cistern::torch_plugin
