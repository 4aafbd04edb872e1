/* Stacks that are hard to walk. The argument picks one. */
#include "burn.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

KEEP void callback(void)
{
    BURN(40)
}

/* Neither has an unwind table, and only the first a frame. */
void bridge(void);
void bare_leaf(void);
#ifdef __x86_64__
__asm__(".text\n.type bridge,@function\nbridge: push %rbp\n mov %rsp,%rbp\n call callback\n pop %rbp\n ret\n"
        ".size bridge,.-bridge\n"
        ".type bare_leaf,@function\nbare_leaf: mov $100000000,%ecx\n1: dec %ecx\n jnz 1b\n ret\n"
        ".size bare_leaf,.-bare_leaf\n");
#else
__asm__(".text\n.type bridge,%function\nbridge: stp x29,x30,[sp,#-32]!\n mov x29,sp\n bl callback\n"
        " ldp x29,x30,[sp],#32\n ret\n.size bridge,.-bridge\nbare_leaf: ret\n");
#endif

static KEEP void on_signal(int number)
{
    (void)number;
    callback();
}

static KEEP void *in_thread(void *unused)
{
    callback();
    return unused;
}

/* 100 frames of 1 KiB: more than any copy of the stack holds. */
static KEEP void recurse(int depth)
{
    volatile char room[1024];
    room[0] = 0;
    depth ? recurse(depth - 1) : callback();
    room[1] = room[0];
}

/* It fits into the largest copy, but not into half of that. */
static KEEP void large_frame(void)
{
    volatile char room[40 * 1024];
    for (size_t i = 0; i < sizeof room; i += 1024) /* the kernel copies only pages that are there */
        room[i] = 0;
    callback();
    room[1] = room[0];
}

static KEEP void untouched_frame(void)
{
    volatile char room[40 * 1024];
    room[0] = 0;
    for (int i = 0; i < 5; i++)
        callback();
    room[1] = room[0];
}

static KEEP void read_clock(void)
{
    struct timespec time;
    for (int i = 0; i < 2000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &time);
}

KEEP void caller(const char *what)
{
    pthread_t thread;
    if (strcmp(what, "bridge") == 0)
        bridge();
    if (strcmp(what, "leaf") == 0)
        bare_leaf();
    if (strcmp(what, "signal") == 0 && signal(SIGUSR1, on_signal) != SIG_ERR)
        raise(SIGUSR1);
    if (strcmp(what, "thread") == 0 && pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    if (strcmp(what, "deep") == 0)
        recurse(99);
    if (strcmp(what, "large") == 0)
        large_frame();
    if (strcmp(what, "untouched") == 0)
        untouched_frame();
    if (strcmp(what, "vdso") == 0)
        read_clock();
}

int main(int argc, char **argv)
{
    caller(argv[argc - 1]);
    return 0;
}
