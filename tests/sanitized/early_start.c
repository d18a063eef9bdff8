// Starts AddressSanitizer before any other library's start files run. Those call the checker's
// __gmon_start__, whose instrumented code needs the sanitizer's shadow memory.
void __asan_init(void);

__attribute__((constructor)) static void StartSanitizer(void) { __asan_init(); }
