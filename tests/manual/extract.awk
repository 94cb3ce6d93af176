# Turns each C or C++ example in the given pages into a function of the file named by `out`.
BEGIN { print "#include \"preamble.hpp\"" > out }
/^```(c|cpp)$/ {
  printf "void example_%d() {\n#line %d \"%s\"\n", ++count, FNR + 1, FILENAME > out
  inside = 1
  next
}
inside && /^```$/ { print "}" > out; inside = 0 }
inside { print (/^#include/ ? "" : $0) > out }
END { if (count == 0) exit 1 }
