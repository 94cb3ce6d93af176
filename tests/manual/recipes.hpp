// What the manual's recipes take for granted. Unlike its other examples, they are run.
#pragma once

#include <cistern/mirrored_buffer.hpp>
#include <cistern/ndbuffer.hpp>
#include <cistern/usm.hpp>

#include <cassert>

#include "support/device.hpp"

class Recipe : public testing::Test {
protected:
  ~Recipe() override { cistern::usm::remove_queue(my_queue); }

  const cistern::queue q{cistern::device{}};
  sycl::queue my_queue = cistern::queue_in_own_context();
  const std::size_t n = 100;
};
