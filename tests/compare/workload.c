/* workload PAGES [MILLISECONDS]: faults so many pages in a named region, then spins in two functions. */
#include <perfscope/region.h>

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    for (const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
}

__attribute__((noinline)) int varying(long milliseconds)
{
    spin(milliseconds);
    return 1;
}

__attribute__((noinline)) int steady(long milliseconds)
{
    spin(milliseconds);
    return 2;
}

int main(int argc, char **argv)
{
    enum { CALLS = 10 };
    const size_t pages = strtoul(argv[1], NULL, 10), page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
    for (size_t call = 0; call < CALLS && pages; call++) {
        psc_region_begin("fill");
        for (size_t i = call * pages / CALLS; i < (call + 1) * pages / CALLS; i++)
            memory[i * page_size] = 1;
        psc_region_end("fill");
    }
    return argc > 2 ? varying(strtol(argv[2], NULL, 10)) + steady(100) - 3 : 0;
}
