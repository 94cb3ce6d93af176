/** @file
 *  The kinds of failure. C returns these, and each C++ exception carries one. The build reads the
 *  names for Fortran and for cistern_status_name() from here. */
#ifndef CISTERN_STATUS_H
#define CISTERN_STATUS_H

/** One for each exception of the C++ interface. */
typedef enum cistern_status { /* NOLINT(modernize-*, performance-enum-size): this is C */
                              CISTERN_SUCCESS = 0,
                              CISTERN_INVALID_ARGUMENT = 1,
                              CISTERN_OUT_OF_RANGE = 2,
                              CISTERN_OUT_OF_MEMORY = 3,
                              CISTERN_INVALID_POINTER = 4,
                              CISTERN_DEVICE_NOT_FOUND = 5,
                              CISTERN_CONTEXT_MISMATCH = 6,
                              CISTERN_UNSUPPORTED = 7,
                              CISTERN_SYCL_ERROR = 8,
                              CISTERN_ASYNC_ERROR = 9,
                              CISTERN_INTERNAL_ERROR = 10,
                              CISTERN_POOL_SUSPENDED = 11,
                              CISTERN_DRIVER_ERROR = 12,
                              CISTERN_FILE_ERROR = 13
} cistern_status;

#endif
