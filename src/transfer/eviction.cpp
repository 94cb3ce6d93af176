#include "transfer/eviction.hpp"

#include "transfer/contiguous.hpp"
#include "transfer/engine.hpp"
#include "transfer/settings.hpp"

namespace cistern::transfer {
namespace {

using detail::pool_state;

std::shared_ptr<queue_state> new_queue_for(const pool_state& pool) {
  return queue_state::create(pool.device.context_for(pool.context), {});
}

std::byte* bytes_at(core::address start) {
  return static_cast<std::byte*>(core::pointer_to(start));
}

class host_store final : public core::sleep_store {
public:
  host_store(const pool_state& device, std::shared_ptr<pool_state> host)
      : device_{device}, host_{std::move(host)} {}

  ~host_store() override {
    try {
      if (copy_ != nullptr) host_->deallocate(*new_queue_for(*host_), copy_, {});
    } catch (const std::exception& failure) {
      core::warn(failure.what());
    }
  }

  void save(std::vector<core::range> ranges) override {
    std::size_t bytes = 0;
    for (const core::range r : ranges) bytes += r.size;
    require_room(bytes);
    const auto q = new_queue_for(device_);
    copy_ = static_cast<std::byte*>(host_->allocate(*q, bytes, {.label = "suspended pool"}));
    engine::of(*q).populate({copy_, bytes}, copying_threads(*q, settings()));
    ranges_ = std::move(ranges);
    copy_all(*q, core::direction::download);
  }

  void restore() override { copy_all(*new_queue_for(device_), core::direction::upload); }

private:
  // Linux promises any amount, and kills the process when it is touched.
  void require_room(std::size_t bytes) const {
    const std::size_t room = backend::available_host_memory();
    if (bytes <= room || bytes <= host_->top().stats().largest_free_bytes) return;
    throw out_of_memory{fmt::format(
        "out of memory: suspending needs {} of the host, which has {}. The pool is unchanged",
        core::format_size(bytes), core::format_size(room))};
  }

  void copy_all(queue_state& q, core::direction way) const {
    detail::call_sycl("move a suspended pool's contents", [&] {
      sequence commands{q, {}};
      std::byte* host = copy_;
      try {
        for (const core::range r : ranges_) {
          kernel_set::piece p{bytes_at(r.start), std::exchange(host, host + r.size), r.size};
          if (way == core::direction::download) p = {const_cast<std::byte*>(p.from), p.to, r.size};
          copy_pageable(q, commands, p, way);
        }
      } catch (...) {
        q.queue.wait();
        throw;
      }
      q.drain();
    });
  }

  const pool_state& device_;
  const std::shared_ptr<pool_state> host_;
  std::vector<core::range> ranges_;
  std::byte* copy_ = nullptr;
};

class spill_link final : public core::spiller::link {
  using contents = core::spiller::contents;

public:
  spill_link(std::shared_ptr<pool_state> device, std::shared_ptr<pool_state> pinned)
      : device_{std::move(device)}, pinned_{std::move(pinned)} {}

  [[nodiscard]] const std::shared_ptr<core::timeline>& inbound() const override {
    return inbound_->order;
  }
  [[nodiscard]] const std::shared_ptr<core::timeline>& outbound() const override {
    return outbound_->order;
  }

  core::address allocate_on_device(const contents& what) override {
    return core::address_of(device_->allocate(*inbound_, what.bytes, options_for(what)));
  }

  core::address allocate_on_host(const contents& what) override {
    return core::address_of(
        pinned_->allocate(*outbound_, what.bytes, options_for(what), detail::effort::best));
  }

  void free(core::address start, const core::dependencies& work) override {
    pool_state::holding(core::pointer_to(start))
        ->top()
        .deallocate(*outbound_, start, work.met() ? nullptr : core::timeline_of(work));
  }

  void upload(core::address host, core::range device) override {
    submit(*inbound_, device.start, host, device.size);
  }
  void download(core::range device, core::address host) override {
    submit(*outbound_, host, device.start, device.size);
  }

  void note_spill(core::range device, const contents& what) override {
    device_->top().note_spill(*outbound_, device, options_for(what));
  }

private:
  static allocation_options options_for(const contents& what) {
    return {.alignment = what.alignment, .label = what.label, .place = what.place};
  }

  static void submit(queue_state& q, core::address to, core::address from, std::size_t bytes) {
    detail::call_sycl("move a spillable buffer",
                      [&] { q.for_submitting().memcpy(bytes_at(to), bytes_at(from), bytes); });
    backend::flush();
    q.timeline->report_errors();
  }

  const std::shared_ptr<pool_state> device_;
  const std::shared_ptr<pool_state> pinned_;
  const std::shared_ptr<queue_state> inbound_ = new_queue_for(*device_);
  const std::shared_ptr<queue_state> outbound_ = new_queue_for(*device_);
};

}  // namespace

std::unique_ptr<core::sleep_store> make_sleep_store(pool_state& device,
                                                    std::shared_ptr<pool_state> host) {
  return std::make_unique<host_store>(device, std::move(host));
}

std::unique_ptr<core::spiller::link> make_spill_link(std::shared_ptr<pool_state> device,
                                                     std::shared_ptr<pool_state> pinned) {
  return std::make_unique<spill_link>(std::move(device), std::move(pinned));
}

}  // namespace cistern::transfer
