/* Assertions for the test programs that do without a framework. */
#ifndef CISTERN_TESTS_EXPECT_H
#define CISTERN_TESTS_EXPECT_H

#include <stdio.h>  /* NOLINT(modernize-deprecated-headers): C uses this too */
#include <stdlib.h> /* NOLINT(modernize-deprecated-headers) */

static inline void expect_at(int holds, const char* condition, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  _Exit(99);
}

#define EXPECT(...) expect_at(!!(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#define OK(call) EXPECT((call) == CISTERN_SUCCESS)

#endif
