/// @file
/// The event of a transfer.
#pragma once

#include <cistern/error.hpp>
#include <sycl/sycl.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

namespace cistern {

/// A `sycl::event` that finishes with its transfer. A transfer may take several commands, so to
/// time one, keep this type: as a plain `sycl::event` it describes the last command alone.
class event : public sycl::event {
public:
  /// An event that has finished.
  event() = default;

  /// The event of the commands from `first` to `last`, or of `last` alone.
  explicit event(sycl::event last, std::optional<sycl::event> first = std::nullopt)
      : sycl::event{std::move(last)}, first_{std::move(first)} {}

  /// As SYCL's, over the whole transfer.
  template <class Descriptor>
  [[nodiscard]] std::uint64_t get_profiling_info() const {
    constexpr bool is_end = std::is_same_v<Descriptor, sycl::info::event_profiling::command_end>;
    return first_ && !is_end ? first_->get_profiling_info<Descriptor>()
                             : sycl::event::get_profiling_info<Descriptor>();
  }

  /// Waits for the transfer, and returns the time that it took.
  /// @throws unsupported unless its queue was made with profiling.
  [[nodiscard]] std::chrono::nanoseconds duration() const {
    namespace profiling = sycl::info::event_profiling;
    try {
      sycl::event{*this}.wait();
      const std::uint64_t end = get_profiling_info<profiling::command_end>();
      return std::chrono::nanoseconds{end - get_profiling_info<profiling::command_start>()};
    } catch (const sycl::exception& failure) {
      throw unsupported{std::string{"only a transfer on a profiling queue has a duration: "} +
                        failure.what()};
    }
  }

private:
  std::optional<sycl::event> first_;
};

}  // namespace cistern
