#include "pool/survey.hpp"

#include <algorithm>

namespace cistern::core {

survey::survey(const lane_list& lanes, scope what, std::size_t at_least) {
  for (const auto& l : lanes) {
    locks_.emplace_back(*l);
    const auto note = [&](const block& b) {
      pieces_.push_back({{b, l->blocks().origin_of(b)}, l.get()});
    };
    l->blocks().free_blocks().for_each(at_least, [&](const block& b) {
      if (what != scope::idle || l->is_idle(b)) note(b);
    });
    if (what == scope::free_and_parked) {
      for (const block* b = l->first_parked(); b != nullptr; b = b->next) note(*b);
    }
  }

  std::ranges::sort(pieces_, {}, &piece::start);
  for (const piece& p : pieces_) {
    if (!runs_.empty() && runs_.back().end() == p.start && runs_.back().origin == p.origin) {
      runs_.back().size += p.size;
    } else {
      runs_.push_back({p, p.origin});
    }
  }
}

std::optional<stretch> survey::run_around(address where) const {
  const auto run = std::ranges::upper_bound(runs_, where, {}, &stretch::end);
  return run != runs_.end() && run->contains(where) ? std::optional{*run} : std::nullopt;
}

std::optional<stretch> survey::best_run(request r) const {
  std::optional<stretch> best;
  for (const stretch& run : runs_) {
    if (r.place_in(run).end() <= run.end() && (!best || run.size < best->size)) best = run;
  }
  return best;
}

claim survey::take(stretch part, const lane* taker) {
  claim result{part, {}};
  auto p = std::ranges::upper_bound(pieces_, part.start, {}, &piece::start) - 1;
  for (; p != pieces_.end() && p->start < part.end(); ++p) {
    const address start = std::max(p->start, part.start);
    const range overlap{start, std::min(p->end(), part.end()) - start};
    spent_.push_back(p->owner->surrender(overlap, result.owed));
    if (p->owner != taker) p->owner->notes.robbed = true;
  }
  return result;
}

}  // namespace cistern::core
