#include "ptrace/watchdog.h"

#include "base/error.h"
#include "base/number.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

enum { INTERVAL_NANOSECONDS = 100 * 1000 * 1000, SECOND = 1000 * 1000 * 1000 };

static void collect_killed_threads(pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t id;
        siginfo_t event = {0};
        if (psc_parse_u64(entry->d_name, &id) && (pid_t)id != process &&
            waitid(P_PID, (id_t)id, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && event.si_pid &&
            event.si_code != CLD_TRAPPED)
            waitpid(event.si_pid, NULL, __WALL | WNOHANG);
    }
    closedir(listing);
}

static void *watch(void *argument)
{
    struct psc_watchdog *watchdog = argument;
    for (;;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += (next.tv_nsec + INTERVAL_NANOSECONDS) / SECOND;
        next.tv_nsec = (next.tv_nsec + INTERVAL_NANOSECONDS) % SECOND;
        if (sem_timedwait(&watchdog->end, &next) == 0)
            return NULL;
        const pid_t process = watchdog->attaching_to;
        if (process)
            collect_killed_threads(process);
    }
}

int psc_watchdog_start(struct psc_watchdog *watchdog)
{
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&watchdog->end, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&watchdog->thread, NULL, watch, watchdog);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    watchdog->is_running = !error;
    return error ? psc_fail(error, "cannot start a thread: %m") : 0;
}

void psc_watchdog_stop(struct psc_watchdog *watchdog)
{
    if (!watchdog->is_running)
        return;
    sem_post(&watchdog->end);
    pthread_join(watchdog->thread, NULL);
    watchdog->is_running = false;
}
