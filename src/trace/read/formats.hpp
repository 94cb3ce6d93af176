// One function for each format. They throw invalid_argument.
#pragma once

#include "trace/read/assembler.hpp"
#include "trace/read/input.hpp"

namespace cistern::core {

void read_table(input& file, assembler& events);     // an event log or a lifetime table
void read_profile(input& file, assembler& events);   // of PyTorch's profiler
void read_snapshot(input& file, assembler& events);  // of PyTorch's allocator
void read_umpire_log(input& file, assembler& events);

}  // namespace cistern::core
