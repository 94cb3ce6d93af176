// What the manual's examples take for granted. They are compiled, never linked.
#pragma once

#include <cistern/eigen.hpp>

#include <cistern/sundials.h>
#include <cistern/accessors.hpp>
#include <cistern/usm.hpp>

#include <iostream>

extern cistern::queue q, compute, copies;
extern sycl::queue my_queue;
extern std::size_t n;
extern int steps;
extern std::vector<float> host_values;
extern cistern::buffer<float> x, y;
extern SUNContext context;
void pack(const cistern::queue& on, cistern::view<float> face);
bool drop_my_caches();
