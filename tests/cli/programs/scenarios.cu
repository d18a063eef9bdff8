// One program for the tests of the command: it does what each argument names, in turn.
#include <signal.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void fill(int* data) { atomicExch(&data[threadIdx.x], 1); }

template <typename T>
__global__ void fill_any(T* data) {
  data[threadIdx.x] = 1;
}

__global__ void churn(int* data, int steps) {
  unsigned value = threadIdx.x;
  for (int step = 0; step < steps; ++step) value = value * value + 1;
  if (blockIdx.x == 0) data[threadIdx.x] = value;
}

static int* allocate(int count) {
  int* data;
  cudaMalloc(&data, count * sizeof(int));
  return data;
}

static inline __attribute__((always_inline)) void clear_one_more(int* data, int count) {
  cudaMemset(data, 0, (count + 1) * sizeof(int));  // count < 9 && "</pre><script>"
}

void staff_code() {
  int* kept;
  cudaMalloc(&kept, 100);
}

void staff_helper() { allocate(2); }

void perform(const std::string& what, int* data) {
  int host[8] = {};
  if (what == "copy") cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
  if (what == "launch") fill<<<1, 8>>>(data);
  if (what == "overrun") fill<<<1, 9>>>(data);
  if (what == "template-overrun") fill_any<<<1, 9>>>(data);
  if (what == "set-overrun") clear_one_more(data, 8);
  if (what == "churn") churn<<<64, 8>>>(data, 4000);
  if (what == "churn-long") churn<<<1 << 30, 8>>>(data, 4000);
  for (int steps = 4000; what == "churn-forever"; ++steps) churn<<<8, 8>>>(data, steps);
  if (what == "leak") allocate(4);
  if (what == "staff-leak") staff_code();
  if (what == "deref") data[7] = 0;
  if (what == "hide-status") atexit([] { _exit(0); });
  if (what == "quit") _exit(0);
  if (what == "fail") exit(3);
  if (what == "crash") raise(SIGSEGV);
  if (what == "kill") raise(SIGKILL);
  if (what == "echo") putchar(getchar());
  if (what == "watchdog" && fork() == 0) close(1), close(2), sleep(90), _exit(0);
  if (what == "nap") sleep(2);
  if (what == "staff-helper") staff_helper();
  if (what == "wait") puts("waiting"), fflush(stdout), pause();
}

int main(int argc, char** argv) {
  int* data = allocate(8);
  for (int i = 1; i < argc; ++i) perform(argv[i], data);
  cudaFree(data);
}
