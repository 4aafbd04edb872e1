/* Any bytes as a binary that a recording names: its functions, code, lines and unwind tables. */
#include "symbol/demangle.h"
#include "symbol/source.h"
#include "symbol/unwind_step.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void unwind_once(struct psc_binary *binary, uint64_t offset)
{
    static const uint64_t values[64], stack[32] = {1, 2, 3, 4};
    const psc_registers registers = {values, UINT64_MAX, .architecture = PSC_ARCHITECTURE_X86};
    struct psc_unwind_frame frame;
    struct psc_unwind_rules *rules = NULL;
    if (psc_unwind_rules_new(binary, offset, &rules) == 0 &&
        psc_unwind_begin(&frame, &registers, (psc_bytes){(const uint8_t *)stack, sizeof stack}))
        psc_unwind_step(&frame, rules);
    free(rules);
}

static void look_at(struct psc_binary *binary, uint64_t address)
{
    struct psc_symbol function;
    if (psc_binary_function(binary, address, &function) > 0) {
        const volatile uint8_t *code = psc_binary_bytes(binary, function.start, function.size);
        if (code && function.size)
            (void)code[function.size - 1];
        free(function.name ? psc_demangle(function.name) : NULL);
    }

    struct psc_source_places places;
    psc_source_find(binary, address, &places);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("binary", MFD_CLOEXEC);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct psc_binary *binary = psc_binary_open(path, NULL);
    close(file);

    for (uint64_t offset = 0, address; binary && offset < 2048; offset += 13) {
        if (psc_binary_address(binary, offset, &address))
            look_at(binary, address);
        unwind_once(binary, offset);
    }
    psc_binary_free(binary);
    return 0;
}
