// Many threads increment the same counters in global memory with a plain ++ instead of an atomic.
// devices: cpu
#include <cstdio>
#include <vector>

constexpr int LETTERS = 26;

__global__ void countLetters(const char *text, int n, int *counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int letter = text[i] - 'a';
#ifdef FIXED
    atomicAdd(&counts[letter], 1);
#else
    counts[letter]++;  // expect: data-race
#endif
}

int main() {
    const int n = 4000;
    std::vector<char> text(n);
    std::vector<int> counts(LETTERS), expected(LETTERS);
    for (int i = 0; i < n; i++) {
        text[i] = 'a' + (i * i + i / 3) % LETTERS;
        expected[text[i] - 'a']++;
    }
    char *d_text;
    int *d_counts;
    cudaMalloc(&d_text, n);
    cudaMalloc(&d_counts, LETTERS * sizeof(int));
    cudaMemcpy(d_text, text.data(), n, cudaMemcpyHostToDevice);
    cudaMemset(d_counts, 0, LETTERS * sizeof(int));

    countLetters<<<(n + 255) / 256, 256>>>(d_text, n, d_counts);

    cudaMemcpy(counts.data(), d_counts, LETTERS * sizeof(int), cudaMemcpyDeviceToHost);
    bool good = counts == expected;
    cudaFree(d_text);
    cudaFree(d_counts);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
