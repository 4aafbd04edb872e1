#include "compare/spawn.h"

#include "base/clock.h"
#include "base/error.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool redirect(int fd, const char *path, int flags)
{
    const int opened = open(path, flags, 0600);
    const bool is_done = opened >= 0 && dup2(opened, fd) >= 0;
    if (opened > STDERR_FILENO)
        close(opened);
    return is_done;
}

/* In the child, which never returns to the host's code. */
static void become(const char *command, char *const *environment, const char *error_path, int gate)
{
    struct rusage usage;
    char go;
    gate = fcntl(gate, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (redirect(STDIN_FILENO, "/dev/null", O_RDONLY) && redirect(STDOUT_FILENO, "/dev/null", O_WRONLY) &&
        redirect(STDERR_FILENO, error_path, O_WRONLY | O_CREAT | O_TRUNC) &&
        getrusage(RUSAGE_SELF, &usage) == 0 && write(gate, &usage.ru_maxrss, sizeof usage.ru_maxrss) > 0 &&
        TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1)
        execle("/bin/sh", "sh", "-c", command, (char *)NULL, environment);
    kill(getpid(), SIGKILL);
}

int psc_child_fork(struct psc_child *child, const char *command, char *const *environment,
                   const char *error_path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return psc_fail(errno, "cannot start a command: %m");
    *child = (struct psc_child){.process = fork(), .gate = ends[0]};
    if (child->process == 0) {
        close(ends[0]);
        become(command, environment, error_path, ends[1]);
    }
    const int error = child->process < 0 ? psc_fail(errno, "cannot start a command: %m") : 0;
    close(ends[1]);
    if (error)
        close(ends[0]);
    else /* waiting for this also keeps its preparations out of the time */
        TEMP_FAILURE_RETRY(read(child->gate, &child->inherited_rss, sizeof child->inherited_rss));
    return error;
}

void psc_child_run(struct psc_child *child)
{
    const uint64_t start = psc_now(CLOCK_MONOTONIC);
    send(child->gate, "", 1, MSG_NOSIGNAL);
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child->process, &(siginfo_t){0}, WEXITED | WNOWAIT));
    child->seconds = 1e-9 * (double)(psc_now(CLOCK_MONOTONIC) - start);
}

int psc_child_collect(struct psc_child *child)
{
    int status;
    close(child->gate); /* one that was never released now exits */
    if (TEMP_FAILURE_RETRY(wait4(child->process, &status, 0, &child->usage)) < 0)
        return psc_fail(errno, "cannot wait for a command: %m");
    return status;
}
