// What the stand-in driver offers to tests beyond NVIDIA's interface.
//
// It has three cards of 2 GiB. The first two have a path to each other, and the third has none.
// With STAND_IN_BROKEN_PATH in the environment, half of each copy along that path is lost.
#pragma once

#include <cstddef>

extern "C" {

// Makes a function fail once with a status, after it has been called so many more times.
void stand_in_fail(const char* function, int status, int after_calls);
bool stand_in_is_open(int card);
// Whether a card has been given access to a virtual address.
bool stand_in_can_reach(int card, const void* pointer);
// The bytes that have been copied straight from one card to another.
std::size_t stand_in_peer_bytes();
}
