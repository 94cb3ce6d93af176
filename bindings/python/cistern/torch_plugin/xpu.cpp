// PyTorch's XPU allocator, on Cistern. Each of PyTorch's queues leads to its context's pool.
#include <c10/xpu/XPUCachingAllocator.h>

#include <set>
#include <unordered_map>

#include "ledger.hpp"

namespace cistern::torch_plugin {
namespace {

namespace caching = c10::xpu::XPUCachingAllocator;

class xpu_allocator final : public caching::XPUAllocator {
public:
  static xpu_allocator& get() {
    static auto* const only = new xpu_allocator;  // tensors may be freed at any point of exit
    return *only;
  }

  void init(DeviceIndex device_count) override { native_.init(device_count); }
  bool initialized() override { return native_.initialized(); }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    native_.copy_data(to, from, bytes);
  }
  std::pair<std::size_t, std::size_t> getMemoryInfo(DeviceIndex device) override {
    return native_.getMemoryInfo(device);
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* const start = raw_alloc(bytes);
    return {start, start, free_block, {c10::kXPU, c10::xpu::current_device()}};
  }

  void* raw_alloc(std::size_t bytes) override {
    if (bytes == 0) return nullptr;
    const c10::xpu::XPUStream stream = c10::xpu::getCurrentXPUStream();
    cistern_queue queue = queue_for(stream);
    const block b{stream.device_index(), queue, bytes};
    try {
      const allocation made = cistern_torch_allocate(queue, bytes, CISTERN_READY_AUTOMATIC, true);
      tensors_.add(made.block, b, made.reserved_bytes);
      return made.block;
    } catch (const std::bad_alloc& shortage) {
      tensors_.note_failure(b.device);
      throw_out_of_memory("XPU", bytes, shortage.what());
    }
  }

  void raw_delete(void* start) override {
    if (const auto b = tensors_.remove(start))
      check(cistern_deallocate(static_cast<cistern_queue>(b->stream), start));
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return free_block; }

  void recordStream(const c10::DataPtr& data, c10::Stream stream) override {
    if (data.get_deleter() != free_block || data.get() == nullptr) return;
    check(cistern_record_use(queue_for(c10::xpu::XPUStream{stream}), data.get()));
  }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    std::unique_lock lock{mutex_};
    const std::set<DeviceIndex> devices = devices_in_use_;
    lock.unlock();
    for (const DeviceIndex device : devices) {
      c10::xpu::syncStreamsOnDevice(device);  // as PyTorch's own does
      trim(any_queue_of(device));
    }
  }

  DeviceStats getDeviceStats(DeviceIndex device) override {
    return tensors_.stats(device, figures_of(any_queue_of(device)));
  }
  void resetAccumulatedStats(DeviceIndex device) override {
    getDeviceStats(device);
    tensors_.reset_totals(device);
  }
  void resetPeakStats(DeviceIndex device) override {
    getDeviceStats(device);
    tensors_.reset_peaks(device);
  }

private:
  static void free_block(void* start) {
    warn_on_failure([&] { get().raw_delete(start); });
  }

  cistern_queue any_queue_of(DeviceIndex device) {
    return queue_for(c10::xpu::getCurrentXPUStream(device));
  }

  // Kept for good, since the program may drop an external queue before it frees the block.
  cistern_queue queue_for(const c10::xpu::XPUStream& stream) {
    const std::lock_guard lock{mutex_};
    devices_in_use_.insert(stream.device_index());
    cistern_queue& handle = queues_[stream.queue()];
    if (handle == nullptr) check(cistern_queue_adopt(&stream.queue(), &handle));
    return handle;
  }

  caching::XPUAllocator& native_ = *caching::get();
  ledger tensors_{c10::kXPU};
  std::mutex mutex_;
  std::set<DeviceIndex> devices_in_use_;
  std::unordered_map<sycl::queue, cistern_queue> queues_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void cistern_torch_install(bool /*copies*/) {
  xpu_allocator& ours = xpu_allocator::get();
  caching::allocator = &ours;
  c10::SetAllocator(c10::kXPU, &ours, UINT8_MAX);
}

}  // namespace cistern::torch_plugin
