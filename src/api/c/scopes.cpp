// The C interface: named phases.
#include "api/c/boundary.hpp"

using namespace cistern;
using namespace cistern::c_api;

struct cistern_scope_s {
  engine::scope_state state;
};

cistern_status cistern_scope_begin(const char* name, cistern_scope* scope) {
  return make_handle(scope, [&] { return engine::scope_state{required(name, "the name")}; });
}

cistern_status cistern_get_scope_statistics(cistern_scope scope, cistern_kind kind,
                                            cistern_scope_statistics* statistics) {
  return guarded([&] {
    cistern_scope_statistics& into = result(statistics, "the place for the statistics");
    into = required(scope, "the scope")->state.stats(kind_of(kind));
  });
}

cistern_status cistern_scope_end(cistern_scope scope) { return release_handle(scope); }

cistern_status cistern_reset_peaks(cistern_queue queue) {
  return guarded([&] { memory_of(queue).reset_peaks(); });
}
