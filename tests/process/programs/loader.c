/* Loads a library by name twice, through its own RUNPATH, and unloads it each time. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  for (int round = 0; round < 2; round++) {
    void* plugin = dlopen("libplugin.so", RTLD_NOW | RTLD_LOCAL);
    if (plugin == NULL) return puts(dlerror());
    printf("result %d\n", ((int (*)(void))dlsym(plugin, "Compute"))());
    dlclose(plugin);
  }
  return 0;
}
