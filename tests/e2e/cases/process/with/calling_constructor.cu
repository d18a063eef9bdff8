// A plugin whose constructor makes a CUDA call, some time after it has said that it is running.
#include <unistd.h>

#include <cstdlib>

static struct Early {
  Early() {
    const char byte = 0;
    if (write(atoi(getenv("READY_PIPE")), &byte, 1) != 1) abort();
    usleep(300000);
    cudaFree(nullptr);
  }
} early;
