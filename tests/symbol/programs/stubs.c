/* Calls through a PLT stub of the kind that CALL picks. A watchpoint on the stub puts samples there. */
#include <stdlib.h>
#include <unistd.h>

static pid_t plain(void)
{
    return 3;
}

static void *choose(void)
{
    return (void *)plain;
}

pid_t picked(void) __attribute__((ifunc("choose")));
pid_t (*volatile kept)(void);

int main(void)
{
    kept = getppid; /* so that its stub is in .plt.got */
    for (int i = 0; i < 20; i++)
        CALL();
    return 0;
}
