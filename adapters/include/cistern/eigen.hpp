/// @file
/// An Eigen Tensor device whose operands and temporaries come from the pool. For Eigen 5.0,
/// unpatched.
///
/// Include this before any Eigen header, and in every source file of the program that uses
/// `Eigen::SyclDevice`: Eigen's executors accept that exact type alone, so this header defines it.
#pragma once

#ifdef EIGEN_CORE_MODULE_H
#error "include <cistern/eigen.hpp> before any Eigen header"
#endif

#if __has_include(<Eigen/Version>)
#include <Eigen/Version>
#endif

#if !defined(EIGEN_MAJOR_VERSION) || EIGEN_MAJOR_VERSION != 5 || EIGEN_MINOR_VERSION != 0
#error "<cistern/eigen.hpp> needs Eigen 5.0; 3.4 does not compile with current SYCL"
#else

#include <cistern/cistern.hpp>
#include <cistern/eigen_config.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <source_location>
#include <unordered_map>

// clang-format off
#include <Eigen/Core>
#include <Eigen/ThreadPool>

// Eigen's own device, under another name. Its include guard then keeps it out of the Tensor module.
/// @cond
#define EIGEN_CXX11_TENSOR_MODULE_H
#define SyclDevice UnpooledSyclDevice
#include <unsupported/Eigen/CXX11/src/Tensor/TensorDeviceSycl.h>
#undef SyclDevice
#undef EIGEN_CXX11_TENSOR_MODULE_H
/// @endcond
// clang-format on

namespace cistern {

/// What an `Eigen::SyclDevice` points to, in place of an `Eigen::QueueInterface`. It frees the
/// blocks that are left when it dies.
class eigen_queue : public Eigen::QueueInterface {
public:
  /// Eigen's temporaries are put down to `place`.
  /// @throws invalid_argument unless the queue is in-order, as Eigen assumes.
  explicit eigen_queue(queue_ref q, source_line place = std::source_location::current())
      : QueueInterface{q.handle().sycl_queue(), 1}, queue_{q.handle()}, place_{place} {
    if (!sycl_queue().is_in_order()) throw invalid_argument{"Eigen needs an in-order queue"};
  }

  /// On a new queue.
  explicit eigen_queue(const device& on, source_line place = std::source_location::current())
      : eigen_queue{queue{on}, place} {}

  eigen_queue(const eigen_queue&) = delete;
  eigen_queue& operator=(const eigen_queue&) = delete;
  ~eigen_queue() { deallocate_all(); }

  /// The queue that Eigen's kernels run on.
  [[nodiscard]] const queue& get_queue() const noexcept { return queue_; }

  /// Allocates device memory, which deallocate_all() frees unless you do.
  [[nodiscard]] void* allocate(std::size_t bytes, const allocation_options& options = {}) const {
    void* const block = cistern::allocate<std::byte>(queue_, bytes, kind::device, options);
    const std::lock_guard lock{live_->mutex};
    live_->owners.insert_or_assign(block, this);
    return block;
  }

  /// The same, labelled as one of Eigen's temporaries.
  [[nodiscard]] void* allocate_temporary(std::size_t bytes) const {
    return allocate(bytes, {.label = "Eigen temporary", .place = place_});
  }

  /// The block may come from another eigen_queue.
  void deallocate(const void* block) const {
    std::unique_lock lock{live_->mutex};
    live_->owners.erase(block);
    lock.unlock();
    cistern::deallocate(queue_, block);
  }

  /// Frees every block that was allocated here, and that no eigen_queue has freed.
  void deallocate_all() const noexcept {
    const std::lock_guard lock{live_->mutex};
    std::erase_if(live_->owners, [this](const auto& entry) {
      const auto [block, owner] = entry;
      if (owner == this) untyped::deallocate_or_warn(queue_, block);
      return owner == this;
    });
  }

private:
  // All queues share one. With a list each, a block that another queue had freed would stay listed,
  // and deallocate_all() would free whatever had taken its address.
  struct live_blocks {
    std::mutex mutex;
    std::unordered_map<const void*, const eigen_queue*> owners;
  };

  static std::shared_ptr<live_blocks> of_all_queues() {
    static const auto blocks = std::make_shared<live_blocks>();
    return blocks;
  }

  queue queue_;
  source_line place_;
  std::shared_ptr<live_blocks> live_ = of_all_queues();
};

}  // namespace cistern

namespace Eigen {

/// Eigen's device, with its memory operations replaced. Kernels capture it, so it stays one pointer
/// wide.
struct SyclDevice : UnpooledSyclDevice {
  explicit SyclDevice(const cistern::eigen_queue* on) : UnpooledSyclDevice{on} {}

  /// Allocates device memory from the pool.
  [[nodiscard]] void* allocate(std::size_t bytes,
                               cistern::source_line place = std::source_location::current()) const {
    return pooled().allocate(bytes, {.place = place});
  }
  /// The same, for Eigen's own temporaries.
  [[nodiscard]] void* allocate_temp(std::size_t bytes) const {
    return pooled().allocate_temporary(bytes);
  }
  /// Frees a block in queue order.
  void deallocate(const void* block) const { pooled().deallocate(block); }
  /// The same, for Eigen's own temporaries.
  void deallocate_temp(const void* block) const { pooled().deallocate(block); }
  /// As cistern::eigen_queue::deallocate_all().
  void deallocate_all() const { pooled().deallocate_all(); }

  /// Returns when the source is reusable, after calling `done` if that is given.
  void memcpyHostToDevice(void* to, const void* from, std::size_t bytes,
                          const std::function<void()>& done = {}) const {
    cistern::copy(queue(), bytes_at<cistern::kind::host>(from, bytes), bytes_at(to, bytes));
    if (done) done();
  }

  /// Returns when the destination is filled, after calling `done` if that is given.
  void memcpyDeviceToHost(void* to, const void* from, std::size_t bytes,
                          const std::function<void()>& done = {}) const {
    cistern::copy(queue(), bytes_at(from, bytes), bytes_at<cistern::kind::host>(to, bytes));
    if (done) done();
  }

  /// Copies between device blocks, and waits for that.
  void memcpy(void* to, const void* from, std::size_t bytes) const {
    cistern::copy(queue(), bytes_at(from, bytes), bytes_at(to, bytes)).wait();
  }

  /// Sets every byte, and waits for that.
  void memset(void* to, int value, std::size_t bytes) const {
    cistern::fill(queue(), bytes_at(to, bytes), static_cast<std::byte>(value)).wait();
  }

  /// Sets every element, and waits for that.
  template <class T>
  void fill(T* first, T* last, const T& value) const {
    cistern::fill(queue(), cistern::view<T>{first, static_cast<std::size_t>(last - first)}, value)
        .wait();
  }

  /// Waits for the queue's work so far.
  /// @throws cistern::async_error if some of it failed.
  void synchronize() const { queue().wait(); }

private:
  [[nodiscard]] const cistern::eigen_queue& pooled() const {
    return *static_cast<const cistern::eigen_queue*>(queue_stream());
  }
  [[nodiscard]] const cistern::queue& queue() const { return pooled().get_queue(); }

  template <cistern::kind Kind = cistern::kind::device, class Void>
  static auto bytes_at(Void* start, std::size_t bytes)
      -> cistern::view<std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>,
                       Kind> {
    return {
        static_cast<std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>*>(start),
        bytes};
  }
};

}  // namespace Eigen

#include <unsupported/Eigen/CXX11/Tensor>
#endif
