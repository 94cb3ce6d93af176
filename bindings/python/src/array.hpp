#pragma once

#include "arguments.hpp"
#include "memory.hpp"

namespace cistern::python {

// The fields of an Array. The class itself is in Python, but for its making and its exchange.
struct array {
  nb::object owner;  // a Memory
  std::uintptr_t address;
  nb::tuple shape;
  nb::object dtype;
  nb::object on;  // a Queue
  kind where;
  bool read_only = false;
  bool is_column_major = false;  // never set where both orders are the same

  [[nodiscard]] memory& bytes() const { return *nb::inst_ptr<memory>(owner); }
  [[nodiscard]] const queue& order() const { return *nb::inst_ptr<queue>(on); }
};

// Quicker than nb::cast, which allocates twice and looks the type up.
template <class T>
nb::object make_instance(nb::handle type, auto&&... arguments) {
  nb::object made = nb::inst_alloc(type);
  new (nb::inst_ptr<T>(made)) T{std::forward<decltype(arguments)>(arguments)...};
  nb::inst_mark_ready(made);
  return made;
}

nb::object make_memory(auto&&... arguments) {
  static const nb::handle type = nb::type<memory>();
  return make_instance<memory>(type, std::forward<decltype(arguments)>(arguments)...);
}

// An Array over all of a Memory.
nb::object make_array(nb::object owner, nb::tuple shape, nb::object dtype, nb::object on,
                      kind where, bool read_only, bool is_column_major);

void bind_array(nb::module_& m);
void bind_dlpack(nb::module_& m, nb::class_<array>& arrays);

}  // namespace cistern::python
