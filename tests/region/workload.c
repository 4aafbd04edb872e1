/*
 * A program to observe. Each argument is a step: +NAME and -NAME begin and end a region, a number takes
 * so many page faults (times one plus the MPI rank), and there are `fork`, `chdir`, `stdin` and
 * `atexit`, which leaves a region for an exit handler.
 */
#include "count/counting.h"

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

static void clean_up(void)
{
    psc_region_begin("clean-up");
    psc_region_end("clean-up");
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (*step == '+')
            psc_region_begin(step + 1);
        else if (*step == '-')
            psc_region_end(step + 1);
        else if (strcmp(step, "fork") == 0)
            split();
        else if (strcmp(step, "chdir") == 0)
            assert_int_equal(chdir("/"), 0);
        else if (strcmp(step, "atexit") == 0)
            assert_int_equal(atexit(clean_up), 0);
        else if (strcmp(step, "stdin") == 0)
            getchar();
        else
            take_faults(strtoul(step, NULL, 10));
    }
    return 0;
}
