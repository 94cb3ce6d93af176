/// @file
/// All of Cistern's C++ interface but accessors.hpp, kernels.hpp, ndbuffer.hpp, ndview.hpp and the
/// adapters.
#pragma once

#include <cistern/version.h>
#include <cistern/allocator.hpp>
#include <cistern/buffer.hpp>
#include <cistern/device.hpp>
#include <cistern/error.hpp>
#include <cistern/event.hpp>
#include <cistern/file.hpp>
#include <cistern/graph_memory.hpp>
#include <cistern/interop.hpp>
#include <cistern/ipc.hpp>
#include <cistern/kind.hpp>
#include <cistern/memory.hpp>
#include <cistern/mirrored_buffer.hpp>
#include <cistern/pageable.hpp>
#include <cistern/placement.hpp>
#include <cistern/pool.hpp>
#include <cistern/queue.hpp>
#include <cistern/queue_group.hpp>
#include <cistern/recording.hpp>
#include <cistern/spillable_buffer.hpp>
#include <cistern/statistics.hpp>
#include <cistern/transfer.hpp>
#include <cistern/view.hpp>
