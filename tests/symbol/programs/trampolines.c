/* An interpreter that calls itself through generated trampolines, packed as Python 3.12 packs them. */
#include "burn.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { DEPTH = 3, SIZE = 11 };

/* sub $8,%rsp; call *%rsi; add $8,%rsp; ret */
static const char trampoline[SIZE] = "\x48\x83\xec\x08\xff\xd6\x48\x83\xc4\x08\xc3";
static char *code;

static KEEP void evaluate(size_t depth)
{
    if (depth < DEPTH)
        ((void (*)(size_t, void (*)(size_t)))(uintptr_t)(code + depth * SIZE))(depth + 1, evaluate);
    else
        BURN(40)
}

int main(void)
{
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < DEPTH; i++)
        memcpy(code + i * SIZE, trampoline, SIZE);
    evaluate(0);
    return 0;
}
