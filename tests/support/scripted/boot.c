/* Starting and stopping a machine, and describing it to the library. */
#include "kernel.h"
#include "kernel/syscall.h"
#include "support/testing.h"

#include <ftw.h>
#include <limits.h>

static char sysfs[PATH_MAX];
static bool owns_sysfs;
static psc_catalog *catalog;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    return remove(path);
}

static void power_off(void)
{
    while (scripted.event_count)
        psc_kernel_close(scripted.events[0]->fd);
    scripted_stop_trapping();
    psc_catalog_free(catalog);
    if (owns_sysfs)
        nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    catalog = NULL;
    owns_sysfs = false;
    memset(&scripted, 0, sizeof scripted);
}

static void mount_sysfs(const char *public_tree)
{
    if (public_tree) {
        char relative[256];
        snprintf(relative, sizeof relative, "data/sysfs/%s", public_tree);
        snprintf(sysfs, sizeof sysfs, "%s", test_data(relative));
        return;
    }
    snprintf(sysfs, sizeof sysfs, "%s/sysfs-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_non_null(mkdtemp(sysfs));
    owns_sysfs = true;
    scripted_publish_sysfs(sysfs);
}

psc_host *scripted_host(void)
{
    const struct scripted_machine *machine = &scripted.machine;
    psc_host *host = psc_host_new(
        PSC_OPTS(psc_host_options, .cpu = machine->cpu, .sysfs = sysfs, .kernel = machine->kernel));
    assert_made(host);

    /* What the library would read in /proc/sys and from CPUID, which no option replaces. */
    psc_host_facts *facts = (psc_host_facts *)(uintptr_t)psc_host_describe(host);
    facts->paranoid = machine->paranoid;
    facts->nmi_watchdog = (psc_flag){machine->has_watchdog, !machine->has_watchdog};
    facts->max_sample_rate = MAX_SAMPLE_RATE;
    facts->max_stack_depth = MAX_STACK;
    facts->is_virtual = machine->is_guest;
    return host;
}

psc_catalog *scripted_boot(const struct scripted_machine *machine)
{
    power_off();
    scripted.machine = *machine;
    scripted.machine.kernel = machine->kernel ? machine->kernel : "6.12";
    scripted.machine.paranoid = machine->paranoid ? machine->paranoid : 2;
    char *minor;
    const long major = strtol(scripted.machine.kernel, &minor, 10);
    scripted.version = (int)LINUX(major, strtol(minor + 1, NULL, 10));
    scripted.cpu = scripted_cpu_named(machine->cpu);
    assert_non_null(scripted.cpu);
    mount_sysfs(machine->sysfs);
    scripted_register_pmus(sysfs);

    psc_host *host = scripted_host();
    catalog = psc_catalog_new(host);
    psc_host_free(host);
    assert_made(catalog);
    return catalog;
}

psc_catalog *scripted_catalog(void)
{
    return catalog;
}

void scripted_shutdown(void)
{
    const size_t open_events = scripted.event_count, mapped_bytes = scripted.mapped_bytes;
    power_off();
    assert_int_equal(open_events, 0);
    assert_int_equal(mapped_bytes, 0);
}
