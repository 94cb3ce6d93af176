#include "engine/debug/scopes.hpp"

#include <cistern/scope.hpp>

#include <numeric>
#include <ranges>

#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

using trace_action = core::recorded_event::action;

constexpr std::array every_kind{kind::device, kind::pinned, kind::shared, kind::host};
constexpr std::size_t longest_scope_name = 4096;  // so that it fits in a line of a trace

std::size_t index_of(kind memory) { return static_cast<std::size_t>(memory); }

}  // namespace

// ---- One scope

scope_state::scope_state(std::string_view name) : name_{name} {
  core::require_unforked();
  if (name.empty() || name.size() > longest_scope_name) {
    throw invalid_argument{fmt::format("the scope's name has {} bytes; it must have 1 to {}",
                                       name.size(), longest_scope_name)};
  }
  range_.emplace(name_.c_str());
  process::get().scopes.open(*this);
}

void scope_state::close() {
  if (core::forked) return;
  if (process::get().scopes.close(*this)) range_.reset();
}

scope_statistics scope_state::stats(kind memory) const {
  core::require_unforked();
  if (memory > kind::host) throw invalid_argument{"the kind of memory is not one of the four"};
  return process::get().scopes.read(*this, memory);
}

// ---- All of them

void open_scopes::open(scope_state& scope) {
  const std::lock_guard lock{mutex_};
  scopes_.push_back(&scope);
  update_pools();
  for (const kind memory : every_kind)
    scope.by_kind_[index_of(memory)].live_bytes_at_start = note_live_bytes(memory);
  record(trace_action::begin_scope, scope);
}

bool open_scopes::close(scope_state& scope) {
  const std::lock_guard lock{mutex_};
  const auto found = std::ranges::find(scopes_, &scope);
  if (found == scopes_.end()) return false;
  for (const kind memory : every_kind) note_live_bytes(memory);
  scopes_.erase(found);
  update_pools();
  record(trace_action::end_scope, scope);
  return true;
}

scope_statistics open_scopes::read(const scope_state& scope, kind memory) {
  const std::lock_guard lock{mutex_};
  note_live_bytes(memory);
  return scope.by_kind_[index_of(memory)];
}

std::size_t open_scopes::note_live_bytes(kind memory) {
  std::size_t live = 0;
  for (resource* pool : pools_) live += pool->memory == memory ? pool->live_bytes() : 0;
  for (scope_state* scope : scopes_) {
    std::size_t& peak = scope->by_kind_[index_of(memory)].peak_live_bytes;
    peak = std::max(peak, live);
  }
  return live;
}

void open_scopes::update_pools() {
  if (any() == !scopes_.empty()) return;
  any_ = !scopes_.empty();
  for (resource* pool : pools_) pool->update_fast_paths();
}

void open_scopes::add_pool(resource& pool) {
  const std::lock_guard lock{mutex_};
  pools_.push_back(&pool);
  pool.update_fast_paths();
}

// Its live blocks go with it.
void open_scopes::remove_pool(const resource& pool) {
  const std::lock_guard lock{mutex_};
  if (any()) note_live_bytes(pool.memory);
  std::erase(pools_, &pool);
}

void open_scopes::before_allocation() {
  if (!any()) return;
  const std::lock_guard waits_for_any_sum{mutex_};
}

void open_scopes::after_allocation(kind memory, std::size_t bytes) {
  if (!any()) return;
  const std::lock_guard lock{mutex_};
  for (scope_state* scope : scopes_) {
    scope_statistics& figures = scope->by_kind_[index_of(memory)];
    ++figures.allocations;
    figures.allocated_bytes += bytes;
  }
}

void open_scopes::before_free(kind memory) {
  if (!any()) return;
  const std::lock_guard lock{mutex_};
  note_live_bytes(memory);
}

void open_scopes::after_copy(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  bytes_copied_ += bytes;
  for (scope_state* scope : scopes_) {
    for (scope_statistics& figures : scope->by_kind_) figures.bytes_copied += bytes;
  }
}

void open_scopes::record_to(core::recorder* trace) {
  const std::lock_guard lock{mutex_};
  for (const scope_state* scope : std::views::reverse(scopes_))
    record(trace_action::end_scope, *scope);
  trace_ = trace;
  for (const scope_state* scope : scopes_) record(trace_action::begin_scope, *scope);
}

void open_scopes::record(trace_action what, const scope_state& scope) {
  if (trace_ != nullptr)
    trace_->record({.what = what, .bytes = bytes_copied_, .label = scope.name_});
}

// ---- Transfers

observed_transfer::observed_transfer(const char* name, std::size_t bytes)
    : range_{name, bytes},
      counted_bytes_{process::get().scopes.any() && !core::forked ? bytes : 0},
      exceptions_{counted_bytes_ != 0 ? std::uncaught_exceptions() : 0} {}

observed_transfer::observed_transfer(const char* name, std::span<const untyped::piece> pieces)
    : observed_transfer{
          name, std::transform_reduce(pieces.begin(), pieces.end(), std::size_t{0}, std::plus{},
                                      [](const auto& p) { return p.to.bytes; })} {}

observed_transfer::~observed_transfer() {
  if (counted_bytes_ != 0 && std::uncaught_exceptions() == exceptions_)
    process::get().scopes.after_copy(counted_bytes_);
}

}  // namespace cistern::engine

// As with recording, these need no SYCL.
cistern::scope::scope(std::string_view name)
    : state_{std::make_unique<engine::scope_state>(name)} {}

cistern::scope::~scope() = default;

cistern::scope_statistics cistern::scope::stats(kind memory) const { return state_->stats(memory); }
