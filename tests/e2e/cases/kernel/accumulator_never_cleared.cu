// Frames are added into a freshly allocated buffer that was never set to zero.
// devices: cpu
#include <cstdio>
#include <vector>

__global__ void addFrame(const float *frame, float *exposure, int pixels) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= pixels) return;
    float light = frame[i];
    exposure[i] += light;  // expect: uninitialized-read
}

int main() {
    const int pixels = 900, frames = 4;
    const size_t bytes = pixels * sizeof(float);
    std::vector<float> video(frames * pixels), exposure(pixels), expected(pixels);
    for (int i = 0; i < frames * pixels; i++) expected[i % pixels] += video[i] = i % 17;
    float *d_video, *d_exposure;
    cudaMalloc(&d_video, frames * bytes);
    cudaMalloc(&d_exposure, bytes);
    cudaMemcpy(d_video, video.data(), frames * bytes, cudaMemcpyHostToDevice);
#ifdef FIXED
    cudaMemset(d_exposure, 0, bytes);
#endif

    for (int f = 0; f < frames; f++)
        addFrame<<<(pixels + 255) / 256, 256>>>(d_video + f * pixels, d_exposure, pixels);

    cudaMemcpy(exposure.data(), d_exposure, bytes, cudaMemcpyDeviceToHost);
    bool good = exposure == expected;
    cudaFree(d_video);
    cudaFree(d_exposure);
    puts(good ? "ok" : "wrong result");
    return good ? 0 : 1;
}
