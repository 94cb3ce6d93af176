/// @file
/// The exceptions that Cistern throws.
#pragma once

#if __cplusplus < 202002L
#error "Cistern's C++ headers need C++20. From older C++, use <cistern/cistern.h>."
#include <stop here: Cistern needs C++20>
#endif

#include <cistern/export.h>

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace cistern {

/// The base of every exception that Cistern throws.
class CISTERN_API error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// An argument, an option or an environment variable makes no sense.
class CISTERN_API invalid_argument : public error {
public:
  using error::error;
};

/// An offset or a length lies outside its range, or a size overflows. Nothing was written.
class CISTERN_API out_of_range : public error {
public:
  using error::error;
};

/// The budget or the device is exhausted. The pool remains usable. What the standard allocators of
/// allocator.hpp throw can be caught as this and as `std::bad_alloc`.
class CISTERN_API out_of_memory : public error {
public:
  using error::error;
};

/// The pointer is not a live block: a double free, or memory from elsewhere.
class CISTERN_API invalid_pointer : public error {
public:
  using error::error;
};

/// No usable device matches. The message lists the devices there are.
class CISTERN_API device_not_found : public error {
public:
  using error::error;
};

/// A queue belongs to another context or device than the memory it was asked to use.
class CISTERN_API context_mismatch : public error {
public:
  using error::error;
};

/// The call cannot work here: in a forked child, on a queue that is recording a graph, or
/// without an extension that it needs.
class CISTERN_API unsupported : public error {
public:
  using error::error;
};

/// The pool is suspended. Until pool::resume(), its blocks can only be freed.
class CISTERN_API pool_suspended : public error {
public:
  using error::error;
};

/// The SYCL runtime refused a call.
class CISTERN_API sycl_error : public error {
public:
  using error::error;
};

/// Every asynchronous error that a queue has collected since it last reported.
class CISTERN_API async_error : public error {
public:
  async_error(const std::string& message, std::vector<std::exception_ptr> causes)
      : error{message},
        causes_{std::make_shared<const std::vector<std::exception_ptr>>(std::move(causes))} {}

  /// The runtime's own exceptions, oldest first.
  [[nodiscard]] const std::vector<std::exception_ptr>& causes() const noexcept { return *causes_; }

private:
  std::shared_ptr<const std::vector<std::exception_ptr>> causes_;  // shared: copying cannot throw
};

}  // namespace cistern
