/* Makes "this machine" the scripted one in SCRIPTED_MACHINE: a CPU, a kernel, and words such as "guest". */
#include "support/scripted.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
psc_host *__real_psc_host_new(const psc_host_options *options);
psc_host *__wrap_psc_host_new(const psc_host_options *options);

psc_host *__wrap_psc_host_new(const psc_host_options *options)
{
    return options && options->cpu ? __real_psc_host_new(options) : scripted_host();
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

__attribute__((constructor)) static void boot(void)
{
    static char cpu[16], kernel[16];
    const char *words = getenv("SCRIPTED_MACHINE");
    if (!words || sscanf(words, "%15s %15s", cpu, kernel) != 2)
        abort();
    scripted_boot(&(struct scripted_machine){
        .cpu = cpu,
        .kernel = kernel,
        .lacks_e_cores = strstr(words, "no-e-cores"),
        .is_guest = strstr(words, "guest"),
        .is_unprivileged = strstr(words, "ordinary"),
        .follows_cpu_time = strstr(words, "free-running"),
        .has_watchdog = true,
        .sampled_address = cpu,
        .child_milliseconds = 12,
    });
}
