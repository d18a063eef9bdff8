// The staff's harness: scans an array of each size given, and compares the result with the CPU's.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "scan.h"

static bool is_right(int n) {
  std::vector<int> input(n);
  std::vector<int> output(n, -1);
  for (int i = 0; i < n; ++i) input[i] = i % 7 + 1;
  exclusive_scan(input.data(), output.data(), n);
  for (int i = 0, sum = 0; i < n; sum += input[i++]) {
    if (output[i] == sum) continue;
    std::printf("n = %d: output[%d] is %d, not %d\n", n, i, output[i], sum);
    return false;
  }
  return true;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s SIZE...\n", argv[0]);
    return 2;
  }
  for (int i = 1; i < argc; ++i) {
    if (!is_right(std::atoi(argv[i]))) return 1;
  }
  std::puts("All results are right.");
  return 0;
}
