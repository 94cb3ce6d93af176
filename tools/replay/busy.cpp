#include "replay/busy.hpp"

#include <map>

namespace cistern::cli {

busy_work::busy_work(const queue& q)
    : sink_{
          sycl::malloc_device<std::uint32_t>(1, q.sycl_queue()),
          [context = q.sycl_queue().get_context()](std::uint32_t* p) { sycl::free(p, context); }} {
  if (!sink_) throw out_of_memory{"out of memory before the replay could start"};
  static std::map<std::string, std::uint32_t> rounds_by_device;
  std::uint32_t& known = rounds_by_device[q.get_device().info().resource];
  if (known == 0) {
    constexpr std::uint32_t trial = 1'000'000;
    const auto run = [&] {
      return core::nanoseconds_for([&] { spin(q.sycl_queue(), trial), q.wait(); });
    };
    const double ns = std::min({run(), run(), run()});
    known = 1 + static_cast<std::uint32_t>(
                    trial * std::chrono::duration<double, std::nano>{kernel_time}.count() / ns);
  }
  rounds_ = known;
}

// Each round needs the one before, and the result is stored, so no compiler can shorten the loop.
void busy_work::spin(sycl::queue& q, std::uint32_t rounds) const {
  q.single_task([rounds, sink = sink_.get()] {
    std::uint32_t x = rounds;
    for (std::uint32_t i = 0; i < rounds; ++i) x = (x ^ (x >> 7U)) * 2654435761U + i;
    *sink = x;
  });
}

}  // namespace cistern::cli
