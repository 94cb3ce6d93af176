#pragma once

#include <map>

#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

// Keeps the two sides of a cistern::mirrored_buffer in step. It owns neither. Not thread-safe.
//
// A queue asks for a range before it submits the work that uses it. So what is remembered is the
// queue, and whoever comes later follows all of that queue's work so far.
class mirror {
public:
  // A range of at least one byte, and what is to be done with it.
  struct access {
    std::size_t start;
    std::size_t end;
    bool reads;
    bool writes;
  };

  // With `has_contents`, they are on the device side, in the order of `home`.
  mirror(std::shared_ptr<queue_state> home, void* host, void* device, std::size_t bytes,
         bool has_contents);

  void use_on_device(queue_state& q, const access& a);
  void use_on_host(const access& a);

private:
  enum class stale : std::uint8_t { neither, host, device };

  struct state {
    stale side;
    // The last queue to write the device side, by a kernel or by an upload. It may read too.
    std::shared_ptr<queue_state> writer;
    // Those that have since been ordered after it, to read.
    std::vector<std::shared_ptr<core::timeline>> readers{};

    [[nodiscard]] bool is_readable_on(const queue_state& q) const;
    void add_reader(const queue_state& q);
    bool operator==(const state&) const = default;
  };
  // Each holds from its offset up to the next. The last marks the end.
  using states = std::map<std::size_t, state>;

  template <class Test>
  [[nodiscard]] bool holds_throughout(const access& a, Test test) const;
  template <class Update>
  void update_each(const access& a, Update update);
  states::iterator split_at(std::size_t offset);

  std::byte* const host_;
  std::byte* const device_;
  states states_;
  std::vector<core::marker_ptr> uploads_;  // which may still be reading the host side
};

}  // namespace cistern::engine
