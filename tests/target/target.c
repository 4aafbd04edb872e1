#include "support/testing.h"

#include "target/own_threads.h"
#include "target/target.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static int resolve(struct psc_target *target, const psc_config *given, bool each_cpu)
{
    psc_config config;
    int error = psc_config_read(&config, given);
    if (!error)
        error = psc_target_resolve(target, &config, each_cpu);
    psc_config_release(&config);
    return error;
}

TEST(by_default_it_is_the_calling_thread_on_any_cpu)
{
    struct psc_target target = {0};
    assert_ok(resolve(&target, NULL, false));
    assert_int_equal(target.places.count, 1);
    assert_true(target.places.items[0].pid == gettid() && target.places.items[0].cpu == -1);
    psc_target_release(&target);

    assert_ok(resolve(&target, NULL, true));
    assert_int_equal(target.places.count, sysconf(_SC_NPROCESSORS_ONLN));
    psc_target_release(&target);
}

static void *wait_at(void *barrier)
{
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void *wait_as_our_own(void *barrier)
{
    psc_own_thread_enter();
    wait_at(barrier);
    psc_own_thread_leave();
    return NULL;
}

TEST(a_process_is_each_of_its_threads_once_but_not_ours)
{
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        assert_ok(pthread_create(&threads[i], NULL, i ? wait_at : wait_as_our_own, &barrier));
    assert_ok(pthread_setname_np(threads[1], "perfscope-drain")); /* a name makes no thread ours */
    pthread_barrier_wait(&barrier);

    const pid_t twice[] = {getpid(), getpid()};
    struct psc_target target = {0};
    assert_ok(resolve(
        &target, PSC_OPTS(psc_config, .pids = twice, .pid_count = 2, .tids = twice, .tid_count = 1), false));
    assert_int_equal(target.places.count, 1 + THREADS - 1);
    psc_target_release(&target);

    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

TEST(a_target_that_is_not_there_is_named)
{
    struct psc_target target = {0};
    const pid_t absent = INT32_MAX;
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .pids = &absent, .pid_count = 1), false), ESRCH,
                 "no process or thread 2147483647");
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .cpus = "8191"), false), ENODEV,
                 "CPU 8191 is not online");
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .cpus = ""), false), EINVAL, "empty");
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .cgroup = "no/such/group"), false), ENOENT, "cgroup");

    const int directory = open(".", O_RDONLY | O_CLOEXEC);
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .cgroup_fd = directory), false), EBADF,
                 "not open on a cgroup");
    close(directory);
}

TEST(a_config_that_contradicts_itself_is_refused)
{
    struct psc_target target = {0};
    assert_fails(
        resolve(&target, PSC_OPTS(psc_config, .all_processes = true, .existing_threads = true), false),
        EINVAL, "more than one target");
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .pid_count = 1), false), EINVAL, "set both");
    assert_fails(resolve(&target, PSC_OPTS(psc_config, .exclude_guest = true, .exclude_host = true), false),
                 EINVAL, "nothing would be counted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_default_it_is_the_calling_thread_on_any_cpu),
        cmocka_unit_test(a_process_is_each_of_its_threads_once_but_not_ours),
        cmocka_unit_test(a_target_that_is_not_there_is_named),
        cmocka_unit_test(a_config_that_contradicts_itself_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
