/*
 * Says "ready" and then works until it is killed, or with "brief" for a moment. Before that, "exit" ends the
 * main thread, and "move" copies the working code into anonymous memory at the same address.
 */
#include "burn.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN_PAGES __attribute__((aligned(65536), section("own_pages")))

static long milliseconds = 30000;

/* Nothing else may be on the page, which is blank for a moment. */
KEEP OWN_PAGES void service_loop(void){BURN(milliseconds)}

KEEP OWN_PAGES void next_page(void)
{
}

static KEEP void *serve(void *unused)
{
    puts("ready");
    fflush(stdout);
    service_loop();
    return unused;
}

static void *serve_alone(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    return serve(NULL);
}

static void move_code(void)
{
    static char copy[65536];
    const size_t size = (size_t)getpagesize();
    void *code = (void *)(uintptr_t)service_loop;
    memcpy(copy, code, size);
    if (mmap(code, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != code)
        abort();
    memcpy(code, copy, size);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    __builtin___clear_cache((char *)code, (char *)code + size);
}

int main(int argc, char **argv)
{
    static pthread_t self, other;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "brief") == 0)
            milliseconds = 40;
        if (strcmp(argv[i], "move") == 0)
            move_code();
        if (strcmp(argv[i], "exit") == 0) {
            self = pthread_self();
            pthread_create(&other, NULL, serve_alone, &self);
            pthread_exit(NULL);
        }
    }
    serve(NULL);
    usleep(300000); /* for a recorder to open our file */
    return 0;
}
