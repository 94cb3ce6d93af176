// Waiting without sleeping, for what is due within microseconds.
#pragma once

#include <chrono>
#include <thread>

namespace cistern::core {

// A yield is a system call, so it is made only now and then, for a thread that shares this CPU.
class spinner {
public:
  void pause() {
    if (++turns_ % 128 == 0) return std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }

private:
  unsigned turns_ = 0;
};

// The last look comes after the deadline, so a thread that lost its core does not give up early.
bool spin_for(std::chrono::nanoseconds allowance, auto done) {
  const auto deadline = std::chrono::steady_clock::now() + allowance;
  for (spinner idle; std::chrono::steady_clock::now() < deadline; idle.pause()) {
    if (done()) return true;
  }
  return done();
}

}  // namespace cistern::core
