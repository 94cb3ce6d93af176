// Streams, events and graphs.
#include <list>

#include "stand_in_cuda/contexts.hpp"

struct CUevent_st {
  CUctx_st& card;
  stand_in::core::marker_ptr work{};  // null if there was none
  stand_in::clock::time_point due{};
  bool is_in_graph = false;
};

struct CUuserObject_st {
  std::shared_ptr<void> reference;
};

struct CUgraphExec_st : CUgraph_st {};

namespace stand_in {
namespace {

using sort = CUstream_st::sort;

// How long a command stays unfinished to those who only ask.
constexpr std::chrono::milliseconds lag{2};

struct stream_state {
  std::list<CUstream_st> streams;
  std::list<CUevent_st> events;
  unsigned long long last_id = 0;
};

stream_state& state() {
  static auto* const only = new stream_state;
  return *only;
}

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUstream_st& add_stream(sort is) {
  return state().streams.emplace_back(current_card(), is, ++state().last_id);
}

// The streams that this one waits for before each command.
std::vector<CUstream_st*> implied_by(const CUstream_st& s) {
  std::vector<CUstream_st*> others;
  for (CUstream_st& other : state().streams) {
    const bool is_tied = (s.is == sort::legacy && other.is == sort::blocking) ||
                         (s.is == sort::blocking && other.is == sort::legacy);
    if (is_tied && &other.card == &s.card && !s.capture) others.push_back(&other);
  }
  return others;
}

void ruin_capture_of(CUstream_st& s, CUresult status) {
  if (!s.capture) return;
  s.capture->is_invalid = true;
  throw status;
}

void follow(CUstream_st& s, const core::marker_ptr& work, clock::time_point due) {
  if (!work) return;
  s.commands.launch({}, work.get());
  s.due = std::max(s.due, due);
}

core::marker_ptr unfinished_work(CUstream_st& s) {
  return s.commands.is_idle() ? nullptr : s.commands.submit_marker();
}

CUstream_st& in_order(CUstream name) {
  CUstream_st& s = stream_named(name);
  require(&s.card == &current_card(), CUDA_ERROR_INVALID_HANDLE);
  for (CUstream_st* other : implied_by(s)) {
    ruin_capture_of(*other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    follow(s, unfinished_work(*other), other->due);
  }
  return s;
}

void report_faults(CUctx_st& card) {
  for (const std::string& fault : card.gpu.commands.faults()) {
    core::warn("stand-in driver: a command " + fault);
    card.has_faulted = true;
  }
  require(!card.has_faulted, CUDA_ERROR_ILLEGAL_ADDRESS);
}

void finish(CUctx_st& card, const core::marker_ptr& work, clock::time_point not_before = {}) {
  require_safe_beside_captures();
  if (work && !work->reached()) {
    require(clock::now() >= not_before, CUDA_ERROR_NOT_READY);
    work->wait();
  }
  report_faults(card);
}

}  // namespace

CUstream_st& stream_named(CUstream name) {
  static std::array<CUstream_st*, card_count> legacy{};
  thread_local std::array<CUstream_st*, card_count> per_thread{};
  if (name == nullptr || name == CU_STREAM_LEGACY || name == CU_STREAM_PER_THREAD) {
    const bool is_legacy = name != CU_STREAM_PER_THREAD;
    CUstream_st*& s = (is_legacy ? legacy : per_thread)[current_card().ordinal];
    return s != nullptr ? *s : *(s = &add_stream(is_legacy ? sort::legacy : sort::blocking));
  }
  if (std::ranges::none_of(state().streams, [&](const CUstream_st& s) { return &s == name; })) {
    core::warn("stand-in driver: a stream was used after it had been destroyed");
    std::abort();
  }
  return *name;
}

core::marker_ptr submit(CUstream name, std::function<void()> command, clock::duration time) {
  CUstream_st& s = in_order(name);
  if (!s.capture) s.due = std::max(s.due, clock::now() + lag) + time;
  return s.commands.launch(std::move(command));
}

// The default streams start again with the context.
void destroy_streams_of(const CUctx_st& card) {
  state().streams.remove_if(
      [&](const CUstream_st& s) { return &s.card == &card && s.is == sort::non_blocking; });
}

void finish_work(CUctx_st& card) {
  card.gpu.commands.run_all();
  report_faults(card);
}

void require_safe_beside_captures() {
  if (capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (CUstream_st& s : state().streams) {
    if (s.capture && s.capture->is_global)
      ruin_capture_of(s, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
}

}  // namespace stand_in

using namespace stand_in;

// ---- Streams

CUresult cuCtxSynchronize() {
  return call(__func__, [] {
    for (CUstream_st& s : state().streams)
      ruin_capture_of(s, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    finish_work(current_card());
  });
}

CUresult cuStreamCreate(CUstream* made, unsigned flags) {
  return call(__func__, [&] {
    *made = &add_stream(flags == CU_STREAM_NON_BLOCKING ? sort::non_blocking : sort::blocking);
  });
}

// Its work goes on.
CUresult cuStreamDestroy_v2(CUstream name) {
  return call(__func__, [&] {
    state().streams.remove_if([gone = &stream_named(name)](const auto& s) { return &s == gone; });
  });
}

CUresult cuStreamGetCtx(CUstream name, CUcontext* context) {
  return call(__func__, [&] { *context = &stream_named(name).card; });
}

CUresult cuStreamGetId(CUstream name, unsigned long long* id) {
  return call(__func__, [&] {
    ruin_capture_of(stream_named(name), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    *id = stream_named(name).id;
  });
}

CUresult cuStreamQuery(CUstream name) {
  return call(__func__, [&] {
    CUstream_st& s = stream_named(name);
    ruin_capture_of(s, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    finish(s.card, unfinished_work(s), s.due);
  });
}

CUresult cuStreamSynchronize(CUstream name) {
  return call(__func__, [&] {
    CUstream_st& s = in_order(name);
    ruin_capture_of(s, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    finish(s.card, unfinished_work(s));
  });
}

// ---- Events

CUresult cuEventCreate(CUevent* made, unsigned flags) {
  return call(__func__, [&] {
    require(flags == CU_EVENT_DISABLE_TIMING);
    *made = &state().events.emplace_back(current_card());
  });
}

CUresult cuEventRecord(CUevent event, CUstream name) {
  return call(__func__, [&] {
    CUstream_st& s = in_order(name);
    require(&s.card == &event->card, CUDA_ERROR_INVALID_HANDLE);
    event->is_in_graph = s.capture != nullptr;
    event->work = s.capture ? nullptr : unfinished_work(s);
    event->due = s.due;
  });
}

CUresult cuStreamWaitEvent(CUstream name, CUevent event, unsigned /*flags*/) {
  return call(__func__, [&] {
    CUstream_st& s = in_order(name);
    ruin_capture_of(s, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    require(!event->is_in_graph, CUDA_ERROR_CAPTURED_EVENT);  // the real one would join the capture
    follow(s, event->work, event->due);
  });
}

CUresult cuEventQuery(CUevent event) {
  return call(__func__, [&] {
    require(!event->is_in_graph, CUDA_ERROR_CAPTURED_EVENT);
    finish(event->card, event->work, event->due);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(__func__, [&] {
    require(!event->is_in_graph, CUDA_ERROR_CAPTURED_EVENT);
    finish(event->card, event->work);
  });
}

// ---- Graphs

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return std::swap(*mode, capture_mode), CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream name, CUstreamCaptureMode mode) {
  return call(__func__, [&] {
    CUstream_st& s = stream_named(name);
    require(s.is != sort::legacy && !s.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    s.capture = std::make_unique<CUgraph_st>(
        CUgraph_st{++state().last_id, mode == CU_STREAM_CAPTURE_MODE_GLOBAL});
    s.commands.begin_recording();
  });
}

CUresult cuStreamEndCapture(CUstream name, CUgraph* graph) {
  return call(__func__, [&] {
    CUstream_st& s = stream_named(name);
    require(s.capture != nullptr);
    std::unique_ptr<CUgraph_st> made = std::move(s.capture);
    made->commands = s.commands.end_recording();
    require(!made->is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *graph = made.release();
  });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream name, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** /*nodes*/,
                                   size_t* /*count*/) {
  return call(__func__, [&] {
    const CUstream_st& s = stream_named(name);
    for (const CUstream_st* other : implied_by(s))
      require(!other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!s.capture) return;
    *status = s.capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;

    *id = s.capture->id;
    *graph = s.capture.get();
  });
}

CUresult cuStreamIsCapturing(CUstream name, CUstreamCaptureStatus* status) {
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  return cuStreamGetCaptureInfo_v2(name, status, &id, &graph, nullptr, nullptr);
}

CUresult cuUserObjectCreate(CUuserObject* made, void* pointer, CUhostFn destroy,
                            unsigned references, unsigned flags) {
  return call(__func__, [&] {
    require(references == 1 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    *made = new CUuserObject_st{{pointer, destroy}};
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  return call(__func__, [&] {
    require(count == 1 && flags == CU_GRAPH_USER_OBJECT_MOVE);
    graph->user_objects.push_back(std::unique_ptr<CUuserObject_st>{object}->reference);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return call(__func__, [&] { *made = new CUgraphExec_st{*graph}; });
}

// A launch keeps the graph's user objects until it has run.
CUresult cuGraphLaunch(CUgraphExec executable, CUstream name) {
  return call(__func__, [&] {
    submit(name, [graph = *executable] {
      for (const auto& command : *graph.commands) command();
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call(__func__, [&] { delete graph; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call(__func__, [&] { delete executable; });
}
