// Copies that are checked at one time and made at another.
#pragma once

#include "engine/transfer/route.hpp"

namespace cistern::engine {

// Its constructor throws what is wrong with the copy, and declares the queue on its blocks. Any
// queue of the same context may then run it, even if a block has been freed meanwhile.
class planned_copy {
public:
  planned_copy(queue_state& q, const piece& p, completion done);
  submitted run(queue_state& q, core::marker_ptr after) const;

private:
  core::byte_copy what_;
  route route_{.means = route::by::nothing};
  bool waits_ = false;
  bool waits_if_bounced_ = false;
};

// The same for many pieces, which it borrows.
class planned_batch {
public:
  planned_batch(queue_state& q, std::span<const piece> pieces);
  submitted run(queue_state& q, core::marker_ptr after) const;

private:
  std::span<const piece> pieces_;
  std::vector<std::pair<kind, kind>> kinds_;  // of each piece's source and destination
};

}  // namespace cistern::engine
