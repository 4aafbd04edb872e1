#include <time.h>

void in_plugin(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
}
