/* Loads, uses and unloads a library many times, and prints by how many kilobytes the last 100
 * rounds made the process grow. */
#include <dlfcn.h>
#include <stdio.h>

static long Kilobytes(void) {
  long pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  if (fscanf(file, "%ld", &pages) != 1) pages = 0;
  fclose(file);
  return pages * 4;
}

int main(void) {
  long before = 0;
  for (int round = 0; round < 120; round++) {
    if (round == 20) before = Kilobytes();
    void* plugin = dlopen("./libplugin.so", RTLD_NOW);
    if (((int (*)(void))dlsym(plugin, "Compute"))() != 42) return 2;
    dlclose(plugin);
  }
  printf("grew by %ld\n", Kilobytes() - before);
  return 0;
}
