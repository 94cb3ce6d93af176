#pragma once

#include <memory>

#include <utility>
#include <vector>

#include "order/dependencies.hpp"

namespace cistern::core {

// Who uses a live block besides the queue of its heap, and who holds it. Nothing else records
// that. Most blocks need no record, and one that has a record is never freed on the fast path.
struct block_record {
  std::vector<std::shared_ptr<timeline>> users;
  // What must pass before a further queue may touch the block: a previous life in another heap,
  // or the arrival of its contents.
  dependencies ready;
  // While the users are known to be done with the block, only their work up to then counts.
  bool is_at_rest = false;
  dependencies last_use;

  // Graphs and exports hold a block. The program may free it meanwhile, but that takes effect
  // only when the last holder lets go.
  unsigned holds = 0;
  bool is_freed = false;

  bool is_discardable = false;  // a suspended pool need not keep its contents

  // True if the user is new.
  bool add_user(const std::shared_ptr<timeline>& user) {
    const bool is_new = std::ranges::find(users, user) == users.end();
    if (is_new) users.push_back(user);
    is_at_rest = false;
    return is_new;
  }

  // The users have submitted all their work for the block, until one is added again.
  void come_to_rest() {
    if (std::exchange(is_at_rest, true)) return;
    last_use.clear();
    for (const auto& user : users) last_use.add(user, user->now());
  }

  // Everything that the users have submitted for the block so far.
  [[nodiscard]] dependencies work() const {
    dependencies all = ready;
    if (is_at_rest) {
      all.add(last_use);
    } else {
      for (const auto& user : users) all.add(user, user->now());
    }
    return all;
  }
};

}  // namespace cistern::core
