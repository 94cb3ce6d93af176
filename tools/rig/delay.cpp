#include "rig/delay.hpp"

#include "trace/replay.hpp"

namespace cistern::cli {

std::shared_ptr<std::uint32_t> make_device_word(queue_state& q) {
  const auto driver = q.home->source(kind::device);
  const core::range word{driver->allocate(core::granule, core::granule), core::granule};
  if (word.start == 0) throw out_of_memory{"out of memory: the device has not one word free"};
  std::shared_ptr<std::uint32_t> kept{
      static_cast<std::uint32_t*>(core::pointer_to(word.start)),
      [=](void* /*start*/) { core::warn_on_failure([&] { driver->release(word); }); }};
  rig::of(q).clear(q, kept.get(), sizeof *kept);
  return kept;
}

kernels::spin delay(queue_state& q, std::chrono::microseconds time, std::uint32_t* word) {
  constexpr std::uint32_t trial = 1'000'000;
  static std::map<const device_state*, double> trial_ns;
  double& ns = trial_ns[&q.home->device];
  if (ns == 0) {
    const auto sink = make_device_word(q);
    const auto run = [&] {
      return core::nanoseconds_for([&] {
        rig::of(q).launch(q, kernels::spin{sink.get(), trial});
        q.drain();
      });
    };
    ns = std::min({run(), run(), run()});
  }
  const double rounds = trial * std::chrono::duration<double, std::nano>{time}.count() / ns;
  return {word, static_cast<std::uint32_t>(std::clamp<double>(rounds, 1, UINT32_MAX))};
}

}  // namespace cistern::cli
