/* The cache's limit and safety, with copies of this program that differ only in their build ids. */
#include "support/records.h"
#include "support/testing.h"
#include "symbol/image.h"

#include <glob.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PID = 0x7ffffff0, BASE = 0x10000000 };

static size_t program_size;

/* A recording of the copy whose id starts with the byte `number`, which says that it ran as `path`. */
static psc_recording *recording_of(uint8_t number, const char *path)
{
    struct psc_image image = {0};
    assert_ok(psc_image_open(&image, "/proc/self/exe"));
    struct psc_build_id id = image.build_id;
    uint8_t *stored_id = memmem(image.bytes, image.size, id.bytes, id.size);
    *stored_id = id.bytes[0] = number;
    FILE *copy = fopen("program", "w");
    program_size = fwrite(image.bytes, 1, image.size, copy);
    fclose(copy);
    psc_image_close(&image);

    char folder[PATH_MAX], whole[2 * PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", getcwd(folder, sizeof folder), path);
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_sample(&fake, (struct fake_sample){.pid = PID, .time = 2, .ip = BASE});
    const psc_mapping mapping = {
        whole, id.bytes, id.size, BASE, program_size, .protection = PROT_EXEC, .process_id = PID};
    assert_ok(psc_builder_add_mapping(fake.builder, &mapping, 1));
    return fake_finish(&fake);
}

static int keep(uint8_t number, const char *directory, double programs)
{
    psc_recording *recording = recording_of(number, "program");
    const int error = psc_recording_cache_binaries(
        recording, PSC_OPTS(psc_cache_options, .directory = directory,
                            .max_bytes = (uint64_t)(programs * (double)program_size)));
    psc_recording_free(recording);
    return error;
}

static size_t count_of(const char *pattern)
{
    glob_t found;
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

TEST(the_least_recently_used_makes_room)
{
    const uint8_t order[] = {1, 2, 1, 3};
    for (size_t i = 0; i < sizeof order; i++) {
        assert_ok(keep(order[i], "small", 2.5));
        usleep(10000); /* for a file system with a coarse clock */
    }
    assert_int_equal(count_of("small/.build-id/0[13]/*/elf"), 2);
    assert_int_equal(count_of("small/.build-id/02/*"), 0);
    assert_int_equal(count_of("small/.perfscope/*"), 2);
}

TEST(what_perf_has_put_there_stays)
{
    assert_ok(keep(1, "shared", 1.5));
    assert_ok(rename("shared/.perfscope", "forgotten"));
    assert_ok(keep(2, "shared", 1.5));
    usleep(10000);
    assert_ok(keep(3, "shared", 1.5));
    assert_int_equal(count_of("shared/.build-id/0[13]/*/elf"), 2);
    assert_int_equal(count_of("shared/.build-id/02/*/elf"), 0);
}

TEST(a_file_past_the_limit_is_refused_and_costs_no_other)
{
    assert_ok(keep(1, "full", 1.5));
    assert_fails(keep(2, "full", 0.5), EFBIG, "program does not fit");
    assert_int_equal(count_of("full/.build-id/*/*/elf"), 1);
}

TEST(a_recorded_path_cannot_lead_out_of_the_cache)
{
    char folder[PATH_MAX], path[2 * PATH_MAX];
    snprintf(path, sizeof path, "../../../../../../../../../../../../../../..%s/program",
             getcwd(folder, sizeof folder));
    psc_recording *recording = recording_of(4, path);
    assert_ok(psc_recording_cache_binaries(recording, PSC_OPTS(psc_cache_options, .directory = "closed")));
    assert_int_equal(count_of("closed/[[]other]/04*/elf"), 1);
    psc_recording_free(recording);
}

TEST(another_users_folder_is_left_alone)
{
    if (geteuid() != 0 || mkdir("theirs", 0777) < 0 || chown("theirs", 65534, 65534) < 0)
        skip_because("only root can make a folder for another user");
    assert_fails(keep(1, "theirs", 2), EACCES, "belongs to another user");
    assert_int_equal(count_of("theirs/*"), 0);
}

TEST(no_recording_is_an_error)
{
    assert_fails(psc_recording_cache_binaries(NULL, NULL), EINVAL, "no recording");
    assert_fails(psc_recording_write_archive(NULL, stdout, NULL, NULL, NULL), EINVAL, "no recording");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_recently_used_makes_room),
        cmocka_unit_test(what_perf_has_put_there_stays),
        cmocka_unit_test(a_file_past_the_limit_is_refused_and_costs_no_other),
        cmocka_unit_test(a_recorded_path_cannot_lead_out_of_the_cache),
        cmocka_unit_test(another_users_folder_is_left_alone),
        cmocka_unit_test(no_recording_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
