#pragma once

#include <list>
#include <utility>

#include "heap/block.hpp"
#include "order/dependencies.hpp"

namespace cistern::core {

// Blocks in the order in which they were freed.
class block_fifo {
public:
  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] const block& front() const { return *first_; }
  [[nodiscard]] const block& back() const { return *last_; }

  void push(block& b) {
    b.next = nullptr;
    (empty() ? first_ : last_->next) = &b;
    last_ = &b;
  }

  block& pop() { return *std::exchange(first_, first_->next); }

private:
  block* first_ = nullptr;
  block* last_ = nullptr;
};

// Freed blocks that wait for the same work on other queues.
struct pending_batch {
  dependencies others;
  std::uint64_t number = 0;  // counts up within a heap
  epoch latest = 0;          // of its blocks, on the heap's own queue
  std::size_t bytes = 0;
  block_fifo blocks{};
};

// A batch may hold the last handle to a queue: drop this outside any lock.
using batch_list = std::list<pending_batch>;

}  // namespace cistern::core
