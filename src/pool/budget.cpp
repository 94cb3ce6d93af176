#include "pool/budget.hpp"

#include <algorithm>
#include <array>
#include <thread>

namespace cistern::core {

bool budget::charge(std::size_t bytes, std::size_t asked) {
  std::size_t used = used_;
  while ((used == 0 ? std::min(asked, bytes) : bytes) <= saturating_sub(limit_, used)) {
    if (used_.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

void budget::note_peak() {
  const std::size_t used = used_;
  for (std::size_t peak = peak_; peak < used && !peak_.compare_exchange_weak(peak, used);) {
  }
}

void budget::reset_peak() {
  peak_ = 0;
  note_peak();
}

bool budget::has_moved_since(std::uint64_t movements) const {
  while (in_transit_ != 0 && movements_ == movements) std::this_thread::yield();
  return movements_ != movements;
}

std::size_t limits::limit() const {
  return std::min({own.limit(), device->limit(), capacity->limit()});
}

std::size_t limits::room() const {
  return std::min({own.room(), device->room(), capacity->room()});
}

bool limits::charge(std::size_t bytes, std::size_t asked) {
  const std::array all{&own, device.get(), capacity.get()};
  std::size_t charged = 0;
  while (charged < all.size() && all[charged]->charge(bytes, asked)) ++charged;
  if (charged == all.size()) return true;
  while (charged != 0) all[--charged]->refund(bytes);
  return false;
}

void limits::refund(std::size_t bytes) {
  for (budget* b : {&own, device.get(), capacity.get()}) b->refund(bytes);
}

}  // namespace cistern::core
