// A CUDA allocator that leaves to PyTorch's own all that Cistern has no part in.
#pragma once

#include <c10/cuda/CUDACachingAllocator.h>
#include <torch/version.h>

namespace cistern::torch_plugin {

namespace caching = c10::cuda::CUDACachingAllocator;
using c10::DeviceIndex;
using c10::MempoolId_t;

class forwarding_allocator : public caching::CUDAAllocator {
public:
  void init(int device_count) override { native.init(device_count); }
  bool initialized() override { return native.initialized(); }
  void enable(bool value) override { native.enable(value); }
  [[nodiscard]] bool isEnabled() const override { return native.isEnabled(); }
  void enablePeerAccess(DeviceIndex from, DeviceIndex to) override {
    native.enablePeerAccess(from, to);
  }
  std::vector<caching::StreamSegmentSize> getExpandableSegmentSizes(DeviceIndex device) override {
    return native.getExpandableSegmentSizes(device);
  }

  // ---- Private pools

  int getPoolUseCount(DeviceIndex device, MempoolId_t pool) override {
    return native.getPoolUseCount(device, pool);
  }
  void setNoSplit(DeviceIndex device, MempoolId_t pool) override {
    native.setNoSplit(device, pool);
  }
  bool checkPoolLiveAllocations(DeviceIndex device, MempoolId_t pool,
                                const std::unordered_set<void*>& expected) override {
    return native.checkPoolLiveAllocations(device, pool, expected);
  }
  std::shared_ptr<caching::AllocatorState> getCheckpointState(DeviceIndex device,
                                                              MempoolId_t pool) override {
    return native.getCheckpointState(device, pool);
  }
#if TORCH_VERSION_MINOR >= 13
  void markCaptureBegin(DeviceIndex device) override { native.markCaptureBegin(device); }
  void markCaptureEnd(DeviceIndex device) override { native.markCaptureEnd(device); }
  c10::DataPtr allocateWithAddress(std::size_t bytes, void* start) override {
    return native.allocateWithAddress(bytes, start);
  }
#endif

  // ---- Notes in the history

  bool isHistoryEnabled() override { return native.isHistoryEnabled(); }
  void recordAnnotation(const std::vector<std::pair<std::string, std::string>>& notes) override {
    native.recordAnnotation(notes);
  }
  void setUserMetadata(const std::string& text) override { native.setUserMetadata(text); }
  std::string getUserMetadata() override { return native.getUserMetadata(); }
#if TORCH_VERSION_MINOR >= 12
  void attachOomRejectionObserver(caching::OomRejectionObserver observer) override {
    native.attachOomRejectionObserver(std::move(observer));
  }
#endif

protected:
  caching::CUDAAllocator& native = *caching::get();
};

}  // namespace cistern::torch_plugin
