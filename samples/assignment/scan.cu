// Your work goes here. Compute the scan on the GPU, and free what you allocate.
#include "scan.h"

void exclusive_scan(const int* input, int* output, int n) {}
