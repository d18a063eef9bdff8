// Correct: destructors free memory while an exception, pthread_exit and a cancellation unwind, and at exit.
#include <cstdio>
#include <pthread.h>
#include <unistd.h>
struct Buffer {
    void *d;
    Buffer() { cudaMalloc(&d, 64); }
    ~Buffer() { cudaFree(d); }
};
static Buffer from_a_static_constructor;
static pthread_barrier_t allocated;
int main() {
    try {
        Buffer buffer;
        throw 1;
    } catch (int) {
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * { Buffer buffer; pthread_exit(nullptr); }, nullptr);
    pthread_join(thread, nullptr);
    pthread_barrier_init(&allocated, nullptr, 2);
    pthread_create(&thread, nullptr, [](void *) -> void * { Buffer buffer; pthread_barrier_wait(&allocated); for (;;) pause(); }, nullptr);
    pthread_barrier_wait(&allocated);
    pthread_cancel(thread);
    void *result;
    pthread_join(thread, &result);
    puts(result == PTHREAD_CANCELED ? "ok" : "wrong");
}
