#include "region/process_copy.h"

#include "region/arena.h"
#include "region/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A lock that another thread held at the wrong moment is free at the next try. */
enum { TRIES = 3, PROBE_SECONDS = 1, WORK_SECONDS = 60 };

struct shared {
    int result;
    bool has_begun;
    _Alignas(max_align_t) char state[];
};

/* No handler of the host's runs here, and a crash leaves no core. */
static void isolate(void)
{
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

/* Takes the locks of the allocator and of the list of streams. */
static void probe(void)
{
    void *volatile block = malloc(1 << 16);
    free(block);
    char byte;
    FILE *stream = fmemopen(&byte, 1, "w");
    if (stream)
        fclose(stream);
}

static _Noreturn void run_copy(int (*work)(void *state), struct shared *shared)
{
    isolate();
    alarm(PROBE_SECONDS);
    probe();
    alarm(WORK_SECONDS);
    shared->has_begun = true;
    psc_regions.is_process_copy = true;
    for (struct psc_thread_regions *thread = psc_regions.counted.threads; thread; thread = thread->next)
        psc_thread_regions_close_in_child(thread);
    psc_all_threads_close();
    shared->result = work(shared->state);
    for (;;)
        syscall(SYS_exit_group, 0);
}

static void share_memory(bool is_shared)
{
    for (struct psc_thread_regions *thread = psc_regions.counted.threads; thread; thread = thread->next)
        psc_arena_share(thread->memory, is_shared);
}

int psc_regions_call_in_copy(int (*work)(void *state), void *state, size_t size)
{
    struct shared *shared =
        mmap(NULL, sizeof *shared + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return -ECHILD;
    memcpy(shared->state, state, size);
    shared->result = -EDEADLK;
    psc_all_threads_look_for_others();
    share_memory(true);
    for (int i = 0; i < TRIES && !shared->has_begun && shared->result == -EDEADLK; i++) {
        const long copy =
            syscall(SYS_clone, 0, 0, 0, 0, 0); /* fork() would run handlers, and take those locks */
        if (copy == 0)
            run_copy(work, shared);
        if (copy < 0)
            shared->result = -ECHILD;
        else
            TEMP_FAILURE_RETRY(waitpid((pid_t)copy, NULL, __WALL));
    }
    share_memory(false);
    memcpy(state, shared->state, size);
    const int result = shared->result;
    munmap(shared, sizeof *shared + size);
    return result;
}
