#include "transfer/engine.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "runtime/portability.hpp"

namespace cistern::detail {
namespace {

// Ranks that are bound have their share in their affinity; those that are not divide the node.
std::size_t default_threads() {
  constexpr std::size_t enough_for_a_link = 14;
  const std::size_t share =
      std::thread::hardware_concurrency() / core::local_rank_count().value_or(1);
  return std::min({core::usable_cpus(), std::max<std::size_t>(share, 1), enough_for_a_link});
}

transfer_options settled(transfer_options options) {
  if (options.threads > 1024) {
    throw invalid_argument{
        core::concat(options.threads, " copying threads are too many; the most is 1024")};
  }
  if (options.pinned_bytes < 256 * core::KiB) {
    throw invalid_argument{
        core::concat(core::format_size(options.pinned_bytes),
                     " of pinned memory is too little for staging; the least is 256 KiB")};
  }
  if (options.threads == 0) options.threads = default_threads();
  return options;
}

transfer_options from_environment() {
  transfer_options options{.threads = core::count_variable("CISTERN_COPY_THREADS").value_or(0)};
  try {
    if (const auto pinned = core::process_variable("CISTERN_COPY_PINNED"))
      options.pinned_bytes = core::parse_size(*pinned);
  } catch (const invalid_argument& cause) {
    throw invalid_argument{core::concat("CISTERN_COPY_PINNED: ", cause.what())};
  }
  return options;
}

struct options_in_force {
  core::spin_lock lock;
  transfer_options options = settled(from_environment());
};

}  // namespace

// A queue of the engine's own, so that nothing that the user submits meanwhile gets in between.
class engine::queue_link final : public core::link {
public:
  explicit queue_link(const context_state& home)
      : queue_{home.context, home.device.device, error_log::handler_for(errors_),
               sycl::property::queue::in_order{}} {}

  void start(void* to, const void* from, std::size_t bytes) override {
    in_flight_.push_back(queue_.memcpy(to, from, bytes));
    last_progress_ = clock::now();
  }

  // SYCL promises progress only to a thread that blocks, so this does not poll for ever.
  bool retire_oldest() override {
    if (!portability::has_finished(in_flight_.front())) {
      if (clock::now() - last_progress_ < patience) return false;
      in_flight_.front().wait();
    }
    in_flight_.pop_front();
    last_progress_ = clock::now();
    return true;
  }

  void wait_for_all() override {
    for (sycl::event& copy : std::exchange(in_flight_, {})) copy.wait();
  }

  void report_errors() {
    queue_.throw_asynchronous();
    errors_->rethrow();
  }

private:
  using clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds patience{2};

  std::shared_ptr<error_log> errors_ = std::make_shared<error_log>(nullptr);
  sycl::queue queue_;
  std::deque<sycl::event> in_flight_;
  clock::time_point last_progress_;
};

engine::engine(context_state& home)
    : home_{home},
      pinned_{pool_state::create_internal(home.context, home.device, kind::pinned)},
      lane_{pinned_->engine().open_lane(timeline_of(event_list{}), false)} {}

engine::~engine() = default;

engine& engine::of(const queue_state& q) {
  return q.home->attachment<engine>([&] { return std::make_shared<engine>(*q.home); });
}

engine::lease::lease(const queue_state& q, std::size_t bytes, std::size_t limit)
    : engine_{of(q)}, lock_{engine_.mutex_} {
  core::pool& pool = engine_.pinned_->engine();
  if (pool.budget_limit() != limit) pool.set_budget(limit);
  pool.collect(engine_.lane_);  // the same pages again are in both sides' address caches
  const core::address start = pool.allocate(engine_.lane_, {bytes});
  pinned_ = {static_cast<std::byte*>(core::pointer_to(start)), bytes};
}

engine::lease::~lease() {
  core::pool& pool = engine_.pinned_->engine();
  const core::address start = core::address_of(pinned_.data());
  try {
    if (last_use_) {
      pool.deallocate(engine_.lane_.queue(), start, timeline_of({*last_use_}));
    } else {
      pool.deallocate_idle(start);
    }
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void engine::lease::stage(const core::staged_copy& copy, std::size_t threads) {
  if (!engine_.link_) engine_.link_ = std::make_unique<queue_link>(engine_.home_);
  core::stage(copy, *engine_.link_, pinned_, engine_.crew_, threads);
  engine_.link_->report_errors();
}

}  // namespace cistern::detail

namespace cistern {

transfer_options get_transfer_options() {
  auto& in_force = detail::immortal<detail::options_in_force>();
  const std::lock_guard lock{in_force.lock};
  return in_force.options;
}

void set_transfer_options(const transfer_options& options) {
  const transfer_options replacement = detail::settled(options);
  auto& in_force = detail::immortal<detail::options_in_force>();
  const std::lock_guard lock{in_force.lock};
  in_force.options = replacement;
}

}  // namespace cistern
