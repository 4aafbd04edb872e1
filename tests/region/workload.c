/*
 * A program with regions. Each argument is a step: +NAME and -NAME begin and end a region, a number takes so
 * many page faults (times one plus the MPI rank), and the others are in `steps` below.
 */
#include "count/counting.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void take_faults(size_t count)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    count *= rank ? 1 + strtoul(rank, NULL, 10) : 1;
    for (; count > 1000; count -= 1000)
        fault(1000);
    fault(count);
}

/* The child goes first. */
static void split(void)
{
    const pid_t child = fork();
    if (child > 0)
        waitpid(child, NULL, 0);
}

static void *take_5000_faults(void *argument)
{
    take_faults(5000);
    return argument;
}

static void run_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, take_5000_faults, NULL);
    pthread_join(thread, NULL);
}

static void clean_up(void)
{
    psc_region_begin("clean-up");
    psc_region_end("clean-up");
}

static void leave_region_for_exit(void)
{
    assert_int_equal(atexit(clean_up), 0);
}

static void change_directory(void)
{
    assert_int_equal(chdir("/"), 0);
}

static void print(void)
{
    puts("the host's own output");
}

/* Says so, and waits for a line. */
static void wait_for_input(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

static void leave_at_once(void)
{
    _exit(0);
}

static void flush(void)
{
    assert_ok(psc_region_flush());
}

static void flush_and_die(int number)
{
    psc_region_flush(); /* NOLINT(bugprone-signal-handler): it is async-signal-safe */
    signal(number, SIG_DFL);
    raise(number);
}

static void flush_on_sigterm(void)
{
    signal(SIGTERM, flush_and_die);
}

static void exit_in_handler(int number)
{
    (void)number;
    exit(0); /* NOLINT(bugprone-signal-handler): as many programs do */
}

static void exit_soon(void)
{
    signal(SIGALRM, exit_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 3000 + getpid() % 997}, NULL);
}

static void take_reports(void)
{
    for (;;) {
        psc_region_report_free(psc_region_report_new());
        clean_up();
    }
}

/* With a second thread, malloc takes its locks. */
static void allocate(void)
{
    for (;;) {
        void *volatile block = malloc(50000);
        free(block);
    }
}

/* As a daemon does: its third file gets the number of standard error. */
static void reuse_standard_error(void)
{
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    open("/dev/null", O_RDONLY);
    open("/dev/null", O_WRONLY);
    dprintf(open("data.txt", O_RDWR | O_CREAT, 0644), "the host's data\n");
}

static void use_all_descriptors(void)
{
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"fork", split},
    {"thread", run_thread},
    {"atexit", leave_region_for_exit},
    {"chdir", change_directory},
    {"print", print},
    {"wait", wait_for_input},
    {"_exit", leave_at_once},
    {"flush", flush},
    {"flush-on-sigterm", flush_on_sigterm},
    {"exit-soon", exit_soon},
    {"reports", take_reports},
    {"allocate", allocate},
    {"daemon", reuse_standard_error},
    {"descriptors", use_all_descriptors},
};

static void take_step(const char *step)
{
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strcmp(step, steps[i].name) == 0) {
            steps[i].run();
            return;
        }
    }
    if (*step == '+')
        psc_region_begin(step + 1);
    else if (*step == '-')
        psc_region_end(step + 1);
    else
        take_faults(strtoul(step, NULL, 10));
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        take_step(argv[i]);
    return 0;
}
