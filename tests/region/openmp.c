/* A region around an OpenMP loop that touches 16,384 pages. */
#include "support/testing.h"

#include <unistd.h>

int main(void)
{
    enum { PAGES = 16384 };
    char *pages = map_fresh_pages(PAGES);
    const long size = sysconf(_SC_PAGESIZE);
    psc_region_begin("first touch");
#pragma omp parallel for schedule(static) num_threads(4)
    for (long i = 0; i < PAGES; i++)
        pages[i * size] = 1;
    psc_region_end("first touch");
    return 0;
}
