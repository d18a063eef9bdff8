// Starts AddressSanitizer before any other library's start files run. Those call the preload's
// __gmon_start__, which loads the instrumented checker.
void __asan_init(void);

__attribute__((constructor)) static void StartSanitizer(void) { __asan_init(); }
