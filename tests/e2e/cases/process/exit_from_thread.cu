// A thread ends the process, and the leak is still found.
// status: 1
#include <cstdlib>
#include <thread>
int main() {
    void *d;
    cudaMalloc(&d, 64); // expect: leak
    std::thread([] { exit(0); }).join();
}
