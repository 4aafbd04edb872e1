/* libpfm4 finds two tables on Zen and Zen+: amd64_fam17h, and the same again as amd64_fam17h_zen1. */
#include "event/event.h"
#include "support/testing.h"

#include <perfmon/pfmlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
int __real_pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info);
int __wrap_pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info);
bool __wrap_psc_host_is_this_machine(const psc_host *host);

int __wrap_pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
    const int result = __real_pfm_get_pmu_info(pmu, info);
    info->is_present = pmu == PFM_PMU_AMD64_FAM17H || pmu == PFM_PMU_AMD64_FAM17H_ZEN1;
    return result;
}

bool __wrap_psc_host_is_this_machine(const psc_host *host)
{
    (void)host;
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

TEST(a_name_is_counted_once_on_zen_1)
{
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    pfm_pmu_info_t info = {.size = sizeof info};
    if (pfm_initialize() != PFM_SUCCESS || pfm_get_pmu_info(PFM_PMU_AMD64_FAM17H_ZEN1, &info) != PFM_SUCCESS)
        skip_because("this libpfm4 has no tables for AMD");
    psc_host *host = psc_host_new(PSC_OPTS(psc_host_options, .cpu = "zen1"));
    psc_catalog *catalog = psc_catalog_new(host);
    static const char *const names[] = {"RETIRED_UOPS", "amd64_fam17h::RETIRED_UOPS",
                                        "amd64_fam17h_zen1::RETIRED_UOPS"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct psc_event event;
        assert_ok(psc_event_resolve(catalog, names[i], &event));
        assert_int_equal(event.encodings.count, 1);
        assert_int_equal(event.encodings.items[0].config, 0xc1);
        psc_event_release(&event);
    }
    psc_catalog_free(catalog);
    psc_host_free(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_name_is_counted_once_on_zen_1)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
