#include "support/testing.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LIMIT = 256 };

static int adopt_eventfd(void)
{
    return psc_descriptor_adopt(eventfd(0, 0));
}

TEST(ours_leave_the_low_numbers_free)
{
    const int lowest = dup(STDOUT_FILENO);
    close(lowest);
    const int ours = adopt_eventfd();
    assert_in_range(ours, LIMIT / 2, LIMIT);
    assert_int_equal(fcntl(ours, F_GETFD), FD_CLOEXEC);
    assert_int_equal(fcntl(lowest, F_GETFD), -1);
    assert_true(psc_descriptor_is_ours(ours));
    psc_descriptor_close(ours);
    assert_int_equal(fcntl(ours, F_GETFD), -1);
}

TEST(the_hosts_descriptor_of_the_same_kind_is_not_taken_for_ours)
{
    const int ours = adopt_eventfd(), hosts = eventfd(0, 0);
    assert_int_equal(dup2(hosts, ours), ours);
    nanosleep(&(struct timespec){.tv_nsec = 30 * 1000 * 1000}, NULL);
    assert_false(psc_descriptor_may_read(ours));
    assert_false(psc_descriptor_may_read(ours));
    psc_descriptor_close(ours);
    assert_ok(close(ours));
    close(hosts);
}

TEST(a_number_that_a_handle_still_has_is_not_used_again)
{
    const int first = adopt_eventfd();
    close(first);
    const int second = adopt_eventfd();
    assert_int_not_equal(second, first);
    assert_false(psc_descriptor_may_read(first));
    psc_descriptor_close(first);
    assert_true(psc_descriptor_is_ours(second));
    psc_descriptor_close(second);
}

TEST(the_host_keeps_half_of_its_limit)
{
    const size_t promised = psc_descriptors_left();
    int ours[LIMIT];
    size_t count = 0;
    while ((ours[count] = adopt_eventfd()) >= 0)
        count++;
    assert_int_equal(ours[count], -EMFILE);
    assert_int_equal(count, promised);
    assert_in_range(count, LIMIT / 3, LIMIT / 2);
    while (count > 0)
        psc_descriptor_close(ours[--count]);
    assert_int_equal(psc_descriptors_left(), promised);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ours_leave_the_low_numbers_free),
        cmocka_unit_test(the_hosts_descriptor_of_the_same_kind_is_not_taken_for_ours),
        cmocka_unit_test(a_number_that_a_handle_still_has_is_not_used_again),
        cmocka_unit_test(the_host_keeps_half_of_its_limit),
    };
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
