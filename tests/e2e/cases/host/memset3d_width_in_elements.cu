// cudaMemset3D gets the width in elements rather than bytes, so most of the volume read back was never written.
// status: 1
#include <cstdio>
#include <vector>
int main() {
    const int nx = 40, ny = 12, nz = 6;
    const cudaExtent whole = make_cudaExtent(nx * sizeof(int), ny, nz);
    cudaPitchedPtr d_volume;
    cudaMalloc3D(&d_volume, whole);
#ifdef FIXED
    cudaMemset3D(d_volume, 0xff, whole);
#else
    cudaMemset3D(d_volume, 0xff, make_cudaExtent(nx, ny, nz));
#endif
    std::vector<int> label(nx * ny * nz);
    cudaMemcpy3DParms p = {};
    p.srcPtr = d_volume;
    p.dstPtr = make_cudaPitchedPtr(label.data(), nx * sizeof(int), nx * sizeof(int), ny);
    p.extent = whole;
    p.kind = cudaMemcpyDeviceToHost;
    cudaMemcpy3D(&p); // expect: uninitialized-read warning
    cudaFree(d_volume.ptr);
    bool good = true;
    for (int l : label) good &= l == -1;
    puts(good ? "ok" : "wrong");
    return !good;
}
