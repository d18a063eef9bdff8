#pragma once

// Writes the exclusive prefix sum of input[0..n) to output: output[i] = input[0] + ... + input[i-1].
// Both arrays are in host memory, and n is at least 1.
void exclusive_scan(const int* input, int* output, int n);
