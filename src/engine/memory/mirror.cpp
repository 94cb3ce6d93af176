#include "engine/memory/mirror.hpp"

#include <bit>

#include "engine/memory/blocks.hpp"
#include "engine/transfer/transfer.hpp"

namespace cistern::engine {

mirror::mirror(std::shared_ptr<queue_state> home, void* host, void* device, std::size_t bytes,
               bool has_contents)
    : host_{static_cast<std::byte*>(host)},
      device_{static_cast<std::byte*>(device)},
      states_{{0, {has_contents ? stale::host : stale::neither, std::move(home)}},
              {bytes, {stale::neither, nullptr}}} {}

bool mirror::state::is_readable_on(const queue_state& q) const {
  return (writer.get() == &q && q.order->in_order()) ||
         std::ranges::find(readers, q.order) != readers.end();
}

// A table that is only read must not keep alive every short-lived queue that ever read it.
void mirror::state::add_reader(const queue_state& q) {
  if (readers.size() >= 16 && std::has_single_bit(readers.size()))
    std::erase_if(readers, [](const auto& r) { return r->abandoned() && r->poll(r->now()); });
  readers.push_back(q.order);
}

template <class Test>
bool mirror::holds_throughout(const access& a, Test test) const {
  for (auto part = std::prev(states_.upper_bound(a.start)); part->first < a.end; ++part) {
    if (!test(part->second)) return false;
  }
  return true;
}

mirror::states::iterator mirror::split_at(std::size_t offset) {
  return states_.try_emplace(offset, std::prev(states_.upper_bound(offset))->second).first;
}

// Calls update(state, offset, bytes) for each part of the range, and joins those that become equal.
template <class Update>
void mirror::update_each(const access& a, Update update) {
  const auto end = split_at(a.end);
  const auto join_to_previous = [&](states::iterator part) {
    if (part != states_.begin() && std::prev(part)->second == part->second) states_.erase(part);
  };
  for (auto part = split_at(a.start); part != end; join_to_previous(part++))
    update(part->second, part->first, std::next(part)->first - part->first);
  join_to_previous(end);
}

void mirror::use_on_device(queue_state& q, const access& a) {
  const auto is_ready = [&](const state& s) {
    if (a.writes) return s.side == stale::host && s.readers.empty() && s.is_readable_on(q);
    return s.side != stale::device && s.is_readable_on(q);
  };
  if (holds_throughout(a, is_ready)) return;

  // All that can refuse comes before the first change.
  const auto needs_upload = [&](const state& s) { return a.reads && s.side == stale::device; };
  core::dependencies earlier;
  bool uploads = false;
  std::ignore = holds_throughout(a, [&](const state& s) {
    uploads = uploads || needs_upload(s);
    const bool writes = a.writes || needs_upload(s);
    if (writes || !s.is_readable_on(q)) earlier.add(s.writer->order, s.writer->order->now());
    if (writes) {
      for (const auto& reader : s.readers) earlier.add(reader, reader->now());
    }
    return true;
  });
  if (uploads) {
    require_not_recording(*q.stream, "bring a mirrored_buffer up to date",
                          "ask for its device side before the recording begins");
  }
  used_on(q, device_);
  earlier.order_before(*q.order);

  update_each(a, [&](state& s, std::size_t offset, std::size_t bytes) {
    if (needs_upload(s)) {
      const piece part{{host_ + offset, bytes, kind::pinned},
                       {device_ + offset, bytes, kind::device}};
      uploads_.push_back(copy(q, part, nullptr, completion::later).last);
      q.follow(q);  // which only an out-of-order queue needs
      s = {stale::neither, q.shared_from_this()};
    }
    if (a.writes) {
      s = {stale::host, q.shared_from_this()};
    } else if (!s.is_readable_on(q)) {
      s.add_reader(q);
    }
  });
}

void mirror::use_on_host(const access& a) {
  const auto is_ready = [&](const state& s) {
    return a.writes ? s.side == stale::device : s.side != stale::host;
  };
  if (holds_throughout(a, is_ready)) return;

  core::require_unforked();
  if (a.writes) {
    for (const core::marker_ptr& upload : uploads_) upload->wait();
    uploads_.clear();
  }
  update_each(a, [&](state& s, std::size_t offset, std::size_t bytes) {
    if (a.reads && s.side == stale::host) {
      const piece part{{device_ + offset, bytes, kind::device},
                       {host_ + offset, bytes, kind::pinned}};
      copy(*s.writer, part, nullptr, completion::all);
      s.side = stale::neither;
    }
    if (a.writes) s.side = stale::device;
  });
}

}  // namespace cistern::engine
