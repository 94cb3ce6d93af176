#pragma once

#include <string>
#include <vector>

namespace cistern::cli {

// Runs a program with this process's streams and environment, and returns its status as waitpid
// gives it. A signal sent here or to the process group reaches the program once. Throws
// invalid_argument if the program cannot be started.
int run_child(const std::vector<std::string>& program);

// The child's exit status. If a signal killed it, the same signal kills this process.
int end_like(int wait_status);

}  // namespace cistern::cli
