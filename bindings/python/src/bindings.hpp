#pragma once

#include "interpreter.hpp"

namespace cistern::python {

void bind_pools(nb::module_& m);
void bind_shared_pages(nb::module_& m);
void bind_frameworks(nb::module_& m);

}  // namespace cistern::python
