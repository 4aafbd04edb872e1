#include "workload.h"

#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    TASK_CHECK_MILLISECONDS = 50, /* tasks that are not our children send no signal as they end */
    GRACE_MILLISECONDS = 2000,    /* between passing on an interrupt and sending SIGTERM */
};

/* What the tool inherited, and each command gets back. */
static sigset_t original_mask;
static struct rlimit original_file_limit;

static sigset_t awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);

    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&signals, SIGHUP);
    return signals;
}

static void set_up_process(void)
{
    static bool is_done;
    if (is_done)
        return;
    is_done = true;

    /* Signals are taken synchronously, so a half-written file is always finished. */
    sigset_t signals = awaited_signals();
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    signal(SIGCHLD, SIG_DFL);

    /* Events on every thread and CPU take many descriptors. */
    getrlimit(RLIMIT_NOFILE, &original_file_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){original_file_limit.rlim_max, original_file_limit.rlim_max});
}

static _Noreturn void run_child(char **command, int gate, int exec_report)
{
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_FAILURE);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    setrlimit(RLIMIT_NOFILE, &original_file_limit);
    execvp(command[0], command);
    const int error = errno;
    _exit(write(exec_report, &error, sizeof error) < 0 ? EXIT_FAILURE : EXIT_NOT_FOUND);
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int fork_child(struct workload *workload)
{
    int gate[2] = {-1, -1}, report[2] = {-1, -1};
    const pid_t child = pipe2(gate, O_CLOEXEC) == 0 && pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        close(gate[1]); /* so that it sees the end of the pipe if the tool dies */
        run_child(workload->command, gate[0], report[1]);
    }
    const int status = child < 0 ? fail("cannot start '%s': %s", workload->command[0], strerror(errno)) : 0;
    close_end(&gate[0]);
    close_end(&report[1]);
    workload->child = child < 0 ? 0 : child;
    workload->gate = gate[1];
    workload->exec_report = report[0];
    return status;
}

int workload_prepare(struct workload *workload, char **command, const psc_config *options)
{
    *workload = (struct workload){
        .command = command && *command ? command : NULL, .gate = -1, .exec_report = -1, .config = *options};
    psc_config *config = &workload->config;
    config->size = sizeof *config;
    const bool names_tasks = config->pids || config->tids;
    const bool names_target = names_tasks || config->all_processes || config->cgroup;
    if (!workload->command && !names_target)
        return usage_error("nothing to observe; give a command after --, or one of -p, -t, -a, -C and -G");

    set_up_process();
    config->child_threads = names_tasks || !names_target;
    if (!names_target) {
        config->pids = &workload->child;
        config->pid_count = 1;
        config->start_on_exec = true;
    }
    return workload->command ? fork_child(workload) : 0;
}

int workload_release(struct workload *workload)
{
    if (!workload->command)
        return 0;
    int error = 0;
    if (write(workload->gate, "", 1) < 0 || read(workload->exec_report, &error, sizeof error) < 0)
        error = errno;
    close_end(&workload->gate);
    close_end(&workload->exec_report);
    if (!error)
        return 0;
    fail("cannot run '%s': %s", workload->command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static bool reap(struct workload *workload)
{
    siginfo_t end = {0};
    const int flags = WEXITED | WNOHANG | (workload->keeps_zombie ? WNOWAIT : 0);
    if (workload->child && (waitid(P_PID, (id_t)workload->child, &end, flags) < 0 || end.si_pid) &&
        end.si_code != CLD_TRAPPED) {
        workload->status = end.si_code == CLD_EXITED || !end.si_pid ? end.si_status : 128 + end.si_status;
        workload->zombie = workload->keeps_zombie ? workload->child : 0;
        workload->child = 0;
    }
    return workload->child == 0;
}

/* A zombie is as good as gone, unless it leads threads that still run. */
static bool is_running(pid_t id, bool whole_process)
{
    char path[32], status[4096];
    snprintf(path, sizeof path, "/proc/%d/status", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    status[fread(status, 1, sizeof status - 1, file)] = '\0';
    fclose(file);
    return !strstr(status, "\nState:\tZ") || (whole_process && !strstr(status, "\nThreads:\t1\n"));
}

static bool has_ended(struct workload *workload)
{
    if (workload->command)
        return reap(workload);

    const psc_config *config = &workload->config;
    for (size_t i = 0; i < config->pid_count; i++) {
        if (is_running(config->pids[i], true))
            return false;
    }
    for (size_t i = 0; i < config->tid_count; i++) {
        if (is_running(config->tids[i], false))
            return false;
    }
    return config->pids || config->tids;
}

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Returns early for any awaited signal. */
static void sleep_for(struct workload *workload, int64_t milliseconds)
{
    const sigset_t signals = awaited_signals();
    const struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    siginfo_t received;
    const int number = sigtimedwait(&signals, &received, &timeout);
    if (number < 0 || number == SIGCHLD)
        return;
    workload->is_interrupted = true;
    if (workload->child && received.si_code != SI_KERNEL) /* a terminal has told the command itself */
        kill(workload->child, number);
}

bool workload_wait(struct workload *workload, int milliseconds)
{
    const int64_t deadline = milliseconds_now() + (milliseconds < 0 ? INT64_MAX / 2 : milliseconds);
    const int64_t longest_sleep = workload->command ? INT32_MAX : TASK_CHECK_MILLISECONDS;

    while (!has_ended(workload) && !workload->is_interrupted) {
        const int64_t left = deadline - milliseconds_now();
        sleep_for(workload, left < 0 ? 0 : left < longest_sleep ? left : longest_sleep);
        if (left <= 0 && !workload->is_interrupted)
            return has_ended(workload);
    }
    return true;
}

void workload_finish(struct workload *workload)
{
    close_end(&workload->gate); /* a command that was never released now exits */
    close_end(&workload->exec_report);

    /* It is never killed, since it may have data to save. Another interrupt leaves it to itself. */
    const bool was_interrupted = workload->is_interrupted;
    workload->is_interrupted = false;
    if (workload->child && !workload_wait(workload, was_interrupted ? GRACE_MILLISECONDS : 0)) {
        kill(workload->child, SIGTERM);
        workload_wait(workload, -1);
    }
    if (workload->child)
        workload->status = fail("'%s' still runs, as process %d", workload->command[0], workload->child);
    workload->is_interrupted |= was_interrupted;
    if (workload->zombie)
        waitpid(workload->zombie, NULL, 0);
    workload->zombie = 0;
}
