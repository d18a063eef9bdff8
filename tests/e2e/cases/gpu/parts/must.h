// Ends a test program at the first statement that does not hold.
#pragma once

#include <cstdio>
#include <cstdlib>

#define MUST(condition)                                    \
  do {                                                     \
    if (!(condition)) {                                    \
      printf("line %d: %s\n", __LINE__, #condition);       \
      exit(3);                                             \
    }                                                      \
  } while (0)
#define CUDA(call) MUST((call) == cudaSuccess)
