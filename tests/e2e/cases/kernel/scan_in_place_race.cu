// Each scan step reads and updates the same shared array with no barrier between the read and the write.
// devices: cpu
#include <cstdio>
#include <vector>

constexpr int N = 256;

__global__ void runningBalance(const int *payments, int *balance) {
    __shared__ int sums[N];
    int t = threadIdx.x;
    sums[t] = payments[t];
    __syncthreads();
    for (int distance = 1; distance < N; distance *= 2) {
#ifdef FIXED
        int earlier = t >= distance ? sums[t - distance] : 0;
        __syncthreads();
        sums[t] += earlier;
#else
        if (t >= distance) sums[t] += sums[t - distance];  // expect: data-race
#endif
        __syncthreads();
    }
    balance[t] = sums[t];
}

int main() {
    std::vector<int> payments(N), balance(N), expected(N);
    for (int i = 0, sum = 0; i < N; i++) {
        payments[i] = 1 + i % 9;
        expected[i] = sum += payments[i];
    }
    int *d_payments, *d_balance;
    cudaMalloc(&d_payments, N * sizeof(int));
    cudaMalloc(&d_balance, N * sizeof(int));
    cudaMemcpy(d_payments, payments.data(), N * sizeof(int), cudaMemcpyHostToDevice);

    runningBalance<<<1, N>>>(d_payments, d_balance);

    cudaMemcpy(balance.data(), d_balance, N * sizeof(int), cudaMemcpyDeviceToHost);
    bool good = balance == expected;
    cudaFree(d_payments);
    cudaFree(d_balance);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
