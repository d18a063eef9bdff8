// A thread prints a local string that has no final zero.
// says: The value is printed
#include <cstdio>

__global__ void Greet(int length) {
  char text[16];
  for (int i = 0; i < length; i++) text[i] = "okay"[i];
#ifdef FIXED
  text[length] = 0;
#endif
  printf("%s\n", text);  // expect: uninitialized-read
}

int main() {
  Greet<<<1, 1>>>(2);
  cudaDeviceSynchronize();
}
