/// @file
/// The exceptions that Cistern throws.
#pragma once

#if __cplusplus < 202002L
#error "Cistern's C++ headers need C++20. From older C++, use <cistern/cistern.h>."
#endif

#include <cistern/export.h>
#include <cistern/status.h>

#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace cistern {

/// The base of every exception that Cistern throws. Each is a `std::exception` too: out_of_memory
/// is a `std::bad_alloc`, and the others are `std::runtime_error`s.
// This class has no standard base itself. If it had, out_of_memory would have two of them, and a
// handler for std::exception would miss it.
class CISTERN_API error {
public:
  virtual ~error() = default;
  /// What was asked, what was there, and what to do.
  [[nodiscard]] virtual const char* what() const noexcept = 0;
  /// What the C interface returns for it.
  [[nodiscard]] virtual cistern_status status() const noexcept = 0;
};

/// A failure that has no class of its own, and the base of all others but out_of_memory.
class CISTERN_API operation_failed : public error, public std::runtime_error {
public:
  explicit operation_failed(const std::string& message,
                            cistern_status code = CISTERN_INTERNAL_ERROR)
      : runtime_error{message}, code_{code} {}

  [[nodiscard]] const char* what() const noexcept override { return runtime_error::what(); }
  [[nodiscard]] cistern_status status() const noexcept override { return code_; }

private:
  cistern_status code_;
};

/// The budget or the device is exhausted. The pool remains usable.
class CISTERN_API out_of_memory : public error, public std::bad_alloc {
public:
  explicit out_of_memory(const std::string& message)
      : message_{std::make_shared<const std::string>(message)} {}

  [[nodiscard]] const char* what() const noexcept override { return message_->c_str(); }
  [[nodiscard]] cistern_status status() const noexcept override { return CISTERN_OUT_OF_MEMORY; }

private:
  std::shared_ptr<const std::string> message_;  // shared: copying cannot throw
};

/// An argument, an option or an environment variable makes no sense.
struct CISTERN_API invalid_argument : operation_failed {
  explicit invalid_argument(const std::string& message)
      : operation_failed{message, CISTERN_INVALID_ARGUMENT} {}
};

/// An offset or a length lies outside its range, or a size overflows. Nothing was written.
struct CISTERN_API out_of_range : operation_failed {
  explicit out_of_range(const std::string& message)
      : operation_failed{message, CISTERN_OUT_OF_RANGE} {}
};

/// The pointer is not a live block: a double free, or memory from elsewhere.
struct CISTERN_API invalid_pointer : operation_failed {
  explicit invalid_pointer(const std::string& message)
      : operation_failed{message, CISTERN_INVALID_POINTER} {}
};

/// No usable device matches. The message lists the devices there are.
struct CISTERN_API device_not_found : operation_failed {
  explicit device_not_found(const std::string& message)
      : operation_failed{message, CISTERN_DEVICE_NOT_FOUND} {}
};

/// A queue belongs to another context or device than the memory it was asked to use.
struct CISTERN_API context_mismatch : operation_failed {
  explicit context_mismatch(const std::string& message)
      : operation_failed{message, CISTERN_CONTEXT_MISMATCH} {}
};

/// The call cannot work here: in a forked child, on a queue that is recording a graph, or
/// without an extension that it needs.
struct CISTERN_API unsupported : operation_failed {
  explicit unsupported(const std::string& message)
      : operation_failed{message, CISTERN_UNSUPPORTED} {}
};

/// The pool is suspended. Until it is resumed, its blocks can only be freed.
struct CISTERN_API pool_suspended : operation_failed {
  explicit pool_suspended(const std::string& message)
      : operation_failed{message, CISTERN_POOL_SUSPENDED} {}
};

/// The SYCL runtime refused a call.
struct CISTERN_API sycl_error : operation_failed {
  explicit sycl_error(const std::string& message) : operation_failed{message, CISTERN_SYCL_ERROR} {}
};

/// NVIDIA's driver, or another that Cistern calls itself, refused a call.
struct CISTERN_API driver_error : operation_failed {
  explicit driver_error(const std::string& message)
      : operation_failed{message, CISTERN_DRIVER_ERROR} {}
};

/// A file could not be read or written. The message names its path and the cause.
struct CISTERN_API file_error : operation_failed {
  explicit file_error(const std::string& message) : operation_failed{message, CISTERN_FILE_ERROR} {}
};

/// Every asynchronous error that a queue has collected since it last reported.
class CISTERN_API async_error : public operation_failed {
public:
  async_error(const std::string& message, std::vector<std::exception_ptr> causes)
      : operation_failed{message, CISTERN_ASYNC_ERROR},
        causes_{std::make_shared<const std::vector<std::exception_ptr>>(std::move(causes))} {}

  /// The runtime's own exceptions, oldest first.
  [[nodiscard]] const std::vector<std::exception_ptr>& causes() const noexcept { return *causes_; }

private:
  std::shared_ptr<const std::vector<std::exception_ptr>> causes_;  // shared: copying cannot throw
};

namespace detail {
[[noreturn]] CISTERN_API void throw_too_many(std::size_t count, std::size_t element_size);
[[noreturn]] CISTERN_API void throw_outside(std::size_t offset, std::size_t count,
                                            std::size_t size);
[[noreturn]] CISTERN_API void throw_unequal(std::size_t from, std::size_t to);
}  // namespace detail

}  // namespace cistern
