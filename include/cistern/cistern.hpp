/// @file
/// All of Cistern's C++ interface but the adapters: accessors.hpp, eigen.hpp and sundials.h.
#pragma once

#include <cistern/version.h>
#include <cistern/allocator.hpp>
#include <cistern/buffer.hpp>
#include <cistern/default_allocator.hpp>
#include <cistern/device.hpp>
#include <cistern/error.hpp>
#include <cistern/event.hpp>
#include <cistern/kind.hpp>
#include <cistern/memory.hpp>
#include <cistern/pageable.hpp>
#include <cistern/placement.hpp>
#include <cistern/pool.hpp>
#include <cistern/queue.hpp>
#include <cistern/queue_group.hpp>
#include <cistern/statistics.hpp>
#include <cistern/transfer.hpp>
#include <cistern/view.hpp>
