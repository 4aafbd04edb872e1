// A C++ worker loop with a region, which is cancelled.
#include <perfscope/region.hpp>

#include <atomic>
#include <pthread.h>

static std::atomic<int> calls;

static void *work(void *)
{
    for (;;) {
        {
            const perfscope::region region("work");
            calls++;
        }
        pthread_testcancel();
    }
}

int main()
{
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
    while (calls < 100)
        sched_yield();
    pthread_cancel(thread);
    return pthread_join(thread, nullptr);
}
