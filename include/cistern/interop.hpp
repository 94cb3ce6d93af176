/// @file
/// Queues over the streams of other libraries, under DPC++. A stream is a `cudaStream_t`, a
/// `hipStream_t` or an in-order `cl_command_queue`.
#pragma once

#include <cistern/export.h>
#include <cistern/queue.hpp>

#include <functional>

namespace cistern {

/// An in-order queue whose order is the stream's, work submitted past SYCL included. Null is CUDA's
/// and HIP's default stream.
///
/// Freed blocks may need the stream after the last handle to the queue is gone. It must stay valid
/// until `on_release` is called, on any thread; without one, for good.
/// @throws unsupported on other backends.
[[nodiscard]] CISTERN_API queue adopt_stream(const device& on, void* stream,
                                             std::function<void()> on_release = {});

/// The stream of an in-order queue, valid as long as the queue. Work may be submitted to it
/// directly.
[[nodiscard]] CISTERN_API void* native_stream(queue_ref q);

}  // namespace cistern
