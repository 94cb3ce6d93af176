#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

#include "base/file_descriptor.hpp"

namespace cistern::cli {

// Carries values between a process and its child. Make it before the fork.
class channel {
public:
  channel() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::system_error{errno, std::generic_category(), "cannot make a socket pair"};
    for (const int side : {0, 1}) ends_[side].emplace(ends[side]);
  }

  // Forks, and leaves each process with its own end. Returns 0 in the child.
  pid_t fork() {
    const pid_t child = ::fork();
    if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot fork"};
    own_ = child == 0 ? 1 : 0;
    ends_[1 - own_].reset();
    return child;
  }

  template <class T>
  void send(const T& value) const {
    ::send(ends_[own_]->get(), &value, sizeof value, MSG_NOSIGNAL);
  }

  // Whether receive() would return at once. It waits a few milliseconds for that.
  [[nodiscard]] bool is_ready() const {
    pollfd end{ends_[own_]->get(), POLLIN, 0};
    return poll(&end, 1, 10) != 0;
  }

  // Empty once the other process has ended, or has started another program.
  template <class T>
  [[nodiscard]] std::optional<T> receive() const {
    T value{};
    if (recv(ends_[own_]->get(), &value, sizeof value, 0) <= 0) return std::nullopt;
    return value;
  }

private:
  std::array<std::optional<core::file_descriptor>, 2> ends_;
  int own_ = 0;
};

}  // namespace cistern::cli
