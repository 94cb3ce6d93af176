// What the stand-in driver offers to tests beyond NVIDIA's interface.
//
// It has three cards of 2 GiB. The first two have a path to each other, and the third has none.
#pragma once

extern "C" {

// Makes a function fail once with a status, after it has been called so many more times.
void stand_in_fail(const char* function, int status, int after_calls);
bool stand_in_is_open(int card);
// Whether a card has been given access to a virtual address.
bool stand_in_can_reach(int card, const void* pointer);
}
