#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pool/lane.hpp"

namespace cistern::core {

using lane_list = std::vector<std::shared_ptr<lane>>;

// Memory taken out of the lanes, with the obligations of all its parts.
struct claim {
  stretch memory;
  obligations owed;
};

// A view of the unused memory in several lanes as if they shared one heap: neighbours join into
// runs, whoever holds them. It holds the lanes' locks for as long as it lives.
class survey {
public:
  enum class scope : std::uint8_t { idle, free_and_parked };

  // `lanes` is in the pool's order, which is the locking order. Smaller blocks than `at_least`
  // are ignored.
  survey(const lane_list& lanes, scope what, std::size_t at_least = granule);
  survey(const survey&) = delete;
  survey& operator=(const survey&) = delete;

  // In address order.
  [[nodiscard]] const std::vector<stretch>& runs() const { return runs_; }

  [[nodiscard]] std::optional<stretch> run_around(address where) const;

  // The smallest run that holds the request.
  [[nodiscard]] std::optional<stretch> best_run(request r) const;

  // Takes part of a run. Lanes other than `taker` that lose memory count as robbed.
  [[nodiscard]] claim take(stretch part, const lane* taker);

private:
  struct piece : stretch {
    lane* owner;
  };

  std::vector<obligations> spent_;  // declared first: destroyed after the locks are released
  std::vector<std::unique_lock<spin_lock>> locks_;
  std::vector<piece> pieces_;
  std::vector<stretch> runs_;
};

}  // namespace cistern::core
