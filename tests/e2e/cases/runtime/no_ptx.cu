// A binary with machine code alone cannot run on the CPU device.
// devices: cpu
// nvcc: -gencode arch=compute_80,code=sm_80
// status: 125
// says: holds no PTX
// says: -arch=sm_XX
// summary: incomplete
__global__ void idle() {}

int main() { idle<<<1, 1>>>(); }
