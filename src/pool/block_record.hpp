#pragma once

#include <memory>
#include <optional>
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
  // Set while the users are known to be done with the block, as of these epochs.
  std::optional<dependencies> last_use;

  // Graphs and exports hold a block. The program may free it meanwhile, but that takes effect
  // only when the last holder lets go.
  unsigned holds = 0;
  bool is_freed = false;

  bool is_discardable = false;  // a suspended pool need not keep its contents

  // True if the user is new.
  bool add_user(const std::shared_ptr<timeline>& user) {
    const bool is_new = std::ranges::find(users, user) == users.end();
    if (is_new) users.push_back(user);
    last_use.reset();
    return is_new;
  }

  // Everything that the users have submitted for the block so far.
  [[nodiscard]] dependencies work() const {
    dependencies all = last_use.value_or(dependencies{});
    if (!last_use) {
      for (const auto& user : users) all.add(user, user->now());
    }
    all.add(ready);
    return all;
  }
};

}  // namespace cistern::core
