#pragma once

// The exclusive prefix sum: output[i] = input[0] + ... + input[i - 1], for i < n.
// Both arrays are in host memory, and n is at least 1.
void exclusive_scan(const int* input, int* output, int n);
