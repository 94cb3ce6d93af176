# Turns each example that the manual marks as a recipe into a test. Its assertions are its checks.
BEGIN { print "#include \"manual/recipes.hpp\"\n// NOLINTBEGIN" }
/^<!-- Recipe: [A-Za-z]+ -->$/ { name = $3 }
/^```(c|cpp)$/ && name != "" {
  printf "TEST_F(Recipe, %s) {\n", name
  inside = 1
  ++count
  next
}
inside && /^```$/ { print "}"; inside = 0; name = "" }
inside && !/^#include/ { print }
END { print "// NOLINTEND"; if (count == 0) exit 1 }
