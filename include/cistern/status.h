/** @file
 *  The kinds of failure. C returns these, and each C++ exception carries one. The build reads the
 *  names for Fortran and for cistern_status_name() from here. */
#ifndef CISTERN_STATUS_H
#define CISTERN_STATUS_H

/** One for each exception of the C++ interface. */
/* NOLINTNEXTLINE(modernize-*, performance-enum-size): this is C */
typedef enum cistern_status {
  /** The call succeeded. */
  CISTERN_SUCCESS = 0,
  /** An argument, an option or an environment variable makes no sense. */
  CISTERN_INVALID_ARGUMENT = 1,
  /** An offset or a length lies outside its range, or a size overflows. */
  CISTERN_OUT_OF_RANGE = 2,
  /** The budget or the device is exhausted. */
  CISTERN_OUT_OF_MEMORY = 3,
  /** The pointer is not a live block. */
  CISTERN_INVALID_POINTER = 4,
  /** No usable device matches. */
  CISTERN_DEVICE_NOT_FOUND = 5,
  /** The queue belongs to another context or device than the memory. */
  CISTERN_CONTEXT_MISMATCH = 6,
  /** The call cannot work on this device, or at this moment. */
  CISTERN_UNSUPPORTED = 7,
  /** The SYCL runtime refused a call. */
  CISTERN_SYCL_ERROR = 8,
  /** Work that was submitted earlier has failed. */
  CISTERN_ASYNC_ERROR = 9,
  /** A failure that has no code of its own. */
  CISTERN_INTERNAL_ERROR = 10,
  /** The pool is suspended. */
  CISTERN_POOL_SUSPENDED = 11,
  /** A driver that Cistern calls itself refused a call. */
  CISTERN_DRIVER_ERROR = 12,
  /** A file could not be read or written. */
  CISTERN_FILE_ERROR = 13
} cistern_status;

#endif
