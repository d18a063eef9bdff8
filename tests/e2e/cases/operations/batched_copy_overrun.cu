// A batch uploads a table in pages of one size, so the last copy runs past the end of the device buffer.
// toolkit: 13
#include <algorithm>
#include <cstdio>
int main() {
    const int n = 240, page = 64, pages = (n + page - 1) / page;
    int *in, *d_table, out[n] = {};
    cudaStream_t s;
    cudaStreamCreate(&s);
    cudaMallocHost(&in, pages * page * sizeof(int));
    cudaMalloc(&d_table, sizeof out);
    for (int i = 0; i < pages * page; i++) in[i] = i;
    void *to[pages];
    const void *from[pages];
    size_t sizes[pages], first_copy = 0;
    for (int p = 0; p < pages; p++) {
        to[p] = d_table + p * page;
        from[p] = in + p * page;
#ifdef FIXED
        sizes[p] = std::min(page, n - p * page) * sizeof(int);
#else
        sizes[p] = page * sizeof(int);
#endif
    }
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    cudaMemcpyBatchAsync(to, from, sizes, pages, &attributes, &first_copy, 1, s); // expect: out-of-bounds
    cudaStreamSynchronize(s);
    cudaMemcpy(out, d_table, sizeof out, cudaMemcpyDeviceToHost);
    cudaFree(d_table);
    cudaFreeHost(in);
    cudaStreamDestroy(s);
    bool good = true;
    for (int i = 0; i < n; i++) good &= out[i] == i;
    puts(good ? "ok" : "wrong");
    return !good;
}
