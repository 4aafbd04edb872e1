/* Running a step for long enough to be sampled, alone or beside another thread. It compiles as C and C++. */
#ifndef PSC_TESTING_RUNNING_H
#define PSC_TESTING_RUNNING_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

/* A function that is called as if it were in another file. */
#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif

enum { BATCH = 2000 };

/* A tenth of a second, unless a test that got too few samples asks for more. */
static inline int64_t run_nanoseconds(void)
{
    const char *tenths = getenv("RUN_TENTHS");
    return (tenths ? strtol(tenths, NULL, 10) : 1) * 100000000;
}

typedef void step_fn(uint64_t turn);

static inline uint64_t mix(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15;
    return (number ^ number >> 32) * 0xbf58476d1ce4e5b9 >> 20;
}

/* Zeroed and faulted in, without samples in user space. */
static inline void *fresh_memory(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

static inline int64_t thread_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void run_alone(step_fn *step)
{
    const int64_t end = thread_time() + run_nanoseconds();
    for (uint64_t turn = 0; thread_time() < end;)
        for (int i = 0; i < 10 * BATCH; i++)
            step(turn++);
}

struct runner {
    step_fn *step;
    struct runner *other;
    uint64_t batches;
    bool is_done;
} __attribute__((aligned(128)));

/* Two threads that do this wake together. */
static inline void sleep_until_next_millisecond(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const struct timespec rest = {0, 1000000 - now.tv_nsec % 1000000};
    nanosleep(&rest, NULL);
}

/* Only time in which the other thread got on too counts, so that a busy machine gives as many samples of
 * sharing as an idle one. */
static inline void *run_beside(void *context)
{
    struct runner *runner = (struct runner *)context;
    const int64_t enough = run_nanoseconds();
    int64_t together = 0;
    for (uint64_t turn = 0;
         together < enough && !__atomic_load_n(&runner->other->is_done, __ATOMIC_RELAXED);) {
        const uint64_t before = __atomic_load_n(&runner->other->batches, __ATOMIC_RELAXED);
        const int64_t start = thread_time();
        for (int i = 0; i < 10; i++) {
            for (int j = 0; j < BATCH; j++)
                runner->step(turn++);
            __atomic_fetch_add(&runner->batches, 1, __ATOMIC_RELAXED);
        }
        if (__atomic_load_n(&runner->other->batches, __ATOMIC_RELAXED) != before)
            together += thread_time() - start;
        else
            sleep_until_next_millisecond();
    }
    __atomic_store_n(&runner->is_done, true, __ATOMIC_RELAXED);
    return NULL;
}

/* Starts two threads on CPUs of their own, as they would be on an idle machine, and waits for them. */
static inline void run_threads(void *(*work)(void *), void *first, void *second)
{
    cpu_set_t allowed, own;
    pthread_t threads[2];
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (unsigned i = 0, cpu = 0; i < 2; i++, cpu++) {
        pthread_attr_t attributes;
        while (!CPU_ISSET(cpu % CPU_SETSIZE, &allowed))
            cpu++;
        CPU_ZERO(&own);
        CPU_SET(cpu % CPU_SETSIZE, &own);
        pthread_attr_init(&attributes);
        pthread_attr_setaffinity_np(&attributes, sizeof own, &own);
        pthread_create(&threads[i], &attributes, work, i ? second : first);
    }
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static inline void run_together(step_fn *first, step_fn *second)
{
    struct runner runners[2] = {{first, &runners[1], 0, false}, {second, &runners[0], 0, false}};
    run_threads(run_beside, &runners[0], &runners[1]);
}

#endif
