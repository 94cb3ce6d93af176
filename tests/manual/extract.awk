# Turns each C or C++ example in the given pages into a function of the file named by `out`.
# It leaves out those that recipes.awk takes.
BEGIN { print "#include \"preamble.hpp\"" > out }
/^<!-- Recipe: / { is_recipe = 1 }
/^```(c|cpp)$/ && is_recipe { is_recipe = 0; next }
/^```(c|cpp)$/ {
  printf "void example_%d() {\n#line %d \"%s\"\n", ++count, FNR + 1, FILENAME > out
  inside = 1
  next
}
inside && /^```$/ { print "}" > out; inside = 0 }
inside { print (/^#include/ ? "" : $0) > out }
END { if (count == 0) exit 1 }
