/* Sampling other threads, processes and CPUs. */
#include "sampling.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { WORKERS = 4, PAGES = 200 };

/* A thread that faults once it is let go. */
struct worker {
    pthread_t thread;
    pid_t id;
    struct pages pages;
    pthread_barrier_t barrier;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    worker->id = gettid();
    pthread_barrier_wait(&worker->barrier);
    pthread_barrier_wait(&worker->barrier);
    fault(worker->pages);
    return NULL;
}

static void begin_workers(struct worker *workers, size_t count)
{
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        worker->pages = fresh_pages(PAGES);
        pthread_barrier_init(&worker->barrier, NULL, 2);
        assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
        pthread_barrier_wait(&worker->barrier);
    }
}

static void finish_workers(struct worker *workers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pthread_barrier_wait(&workers[i].barrier);
    for (size_t i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

static size_t samples_of_thread(psc_sampler *sampler, pid_t thread)
{
    psc_cursor *cursor = result_cursor(sampler);
    size_t count = 0;
    EACH_SAMPLE (sample, cursor)
        count += sample->thread_id == thread;
    psc_cursor_free(cursor);
    return count;
}

TEST(child_threads_are_merged_in_time_order_and_older_ones_left_out)
{
    struct worker older, children[WORKERS];
    begin_workers(&older, 1);
    psc_sampler *sampler =
        fault_sampler(PSC_OPTS(psc_config, .calling_thread = true, .child_threads = true), NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    assert_fails(psc_sampler_join(sampler), EINVAL, "twice");
    begin_workers(children, WORKERS);
    finish_workers(&older, 1);
    finish_workers(children, WORKERS);
    assert_ok(psc_sampler_stop(sampler));

    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(samples_in(sampler, children[i].pages), PAGES);
    assert_int_equal(samples_of_thread(sampler, older.id), 0);
    assert_int_equal(samples_of_thread(sampler, draining_thread()), 0);
    psc_sampler_free(sampler);
}

static void check_existing_threads(size_t count)
{
    struct worker *workers = calloc(count, sizeof *workers);
    begin_workers(workers, count);
    psc_sampler *sampler = fault_sampler(PSC_OPTS(psc_config, .existing_threads = true), NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    finish_workers(workers, count);
    assert_ok(psc_sampler_stop(sampler));

    for (size_t i = 0; i < count; i++)
        assert_int_equal(samples_in(sampler, workers[i].pages), PAGES);
    assert_int_equal(samples_of_thread(sampler, draining_thread()), 0);
    psc_sampler_free(sampler);
    free(workers);
}

TEST(existing_threads_are_sampled_without_the_draining_one)
{
    check_existing_threads(WORKERS);
    check_existing_threads(40); /* which share rings by CPU, on a small machine */
}

TEST(only_the_chosen_threads_are_sampled)
{
    struct worker workers[3];
    begin_workers(workers, 3);
    const pid_t chosen[] = {workers[0].id, workers[2].id};
    psc_sampler *sampler = fault_sampler(PSC_OPTS(psc_config, .tids = chosen, .tid_count = 2), NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    finish_workers(workers, 3);
    assert_ok(psc_sampler_stop(sampler));

    assert_int_equal(samples_in(sampler, workers[0].pages), PAGES);
    assert_int_equal(samples_in(sampler, workers[1].pages), 0);
    assert_int_equal(samples_in(sampler, workers[2].pages), PAGES);
    psc_sampler_free(sampler);
}

TEST(another_process_is_sampled_until_it_dies)
{
    const struct pages pages = fresh_pages(PAGES);
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    const pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 0)
            fault(pages);
        _exit(0);
    }
    psc_sampler *sampler = fault_sampler(PSC_OPTS(psc_config, .pids = &child, .pid_count = 1), NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    close(gate[0]);
    close(gate[1]);
    assert_child_succeeds(child);
    assert_ok(psc_sampler_stop(sampler));

    assert_int_equal(samples_in(sampler, pages), PAGES);
    assert_int_equal(samples_of_thread(sampler, child), psc_sampler_status(sampler)->samples);
    assert_fails(psc_sampler_start(sampler), ESRCH, "has exited");
    assert_int_equal(samples_in(sampler, pages), PAGES);
    psc_sampler_free(sampler);
}

static void run_on(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    assert_int_equal(sched_setaffinity(0, sizeof set, &set), 0);
}

static void check_one_cpu(bool all_processes)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    const int cpu = sched_getcpu();
    char cpus[16];
    snprintf(cpus, sizeof cpus, "%d", cpu);
    const struct pages here = fresh_pages(PAGES), elsewhere = fresh_pages(PAGES);
    const uint32_t ring_pages =
        all_processes ? (32 << 20) / (uint32_t)getpagesize() : 0; /* for the faults of other programs */
    psc_sampler *sampler = fault_sampler(PSC_OPTS(psc_config, .cpus = cpus, .all_processes = all_processes),
                                         PSC_OPTS(psc_sampler_options, .ring_pages = ring_pages), PSC_CPU_ID);
    assert_ok(psc_sampler_start(sampler));
    for (int other = 0, visited = 0; visited < CPU_COUNT(&allowed); other++) {
        if (!CPU_ISSET(other, &allowed))
            continue;
        visited++;
        run_on(other);
        fault(other == cpu ? here : elsewhere);
    }
    assert_ok(psc_sampler_stop(sampler));
    sched_setaffinity(0, sizeof allowed, &allowed);

    size_t counts[2] = {0};
    psc_cursor *cursor = result_cursor(sampler);
    EACH_SAMPLE (sample, cursor) {
        assert_int_equal(sample->cpu_id, cpu);
        counts[0] += sample->thread_id == gettid() && is_in(sample, here);
        counts[1] += sample->thread_id == gettid() && is_in(sample, elsewhere);
    }
    assert_int_equal(counts[0], PAGES);
    assert_int_equal(counts[1], 0);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(a_thread_is_sampled_only_on_the_chosen_cpu)
{
    check_one_cpu(false);
}

TEST(a_whole_cpu_is_sampled)
{
    if (!may_count_cpus())
        skip_because("this user may not observe whole CPUs");
    check_one_cpu(true);
}

enum { MAX_CHILDREN = 200 };

struct spawner {
    _Atomic bool must_stop;
    _Atomic size_t count;
    pid_t children[MAX_CHILDREN];
};

static void *spawn_children(void *argument)
{
    struct spawner *spawner = argument;
    while (!spawner->must_stop && spawner->count < MAX_CHILDREN) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            pause();
            _exit(0);
        }
        if (child > 0)
            spawner->children[spawner->count++] = child;
        usleep(200);
    }
    return NULL;
}

static bool knows_process(psc_sampler *sampler, pid_t process)
{
    bool is_known = false;
    psc_cursor *cursor = result_cursor(sampler);
    psc_cursor_select(cursor, PSC_RECORD_MAPPING | PSC_RECORD_TASK);
    EACH_SAMPLE (record, cursor)
        is_known |= (record->mapping ? record->mapping->process_id : record->task->process_id) == process;
    psc_cursor_free(cursor);
    return is_known;
}

TEST(processes_that_start_while_a_sampler_of_all_cpus_does_are_known)
{
    if (!may_count_cpus())
        skip_because("this user may not observe whole CPUs");
    psc_sampler *sampler = psc_sampler_new(PSC_OPTS(psc_config, .all_processes = true));
    assert_ok(psc_sampler_trigger(sampler, "cpu-clock", PSC_OPTS(psc_trigger, .frequency = 10)));
    assert_ok(psc_sampler_open(sampler));
    struct spawner spawner = {0};
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, spawn_children, &spawner));
    while (!spawner.count)
        usleep(100);
    assert_ok(psc_sampler_start(sampler));
    spawner.must_stop = true;
    pthread_join(thread, NULL);
    assert_ok(psc_sampler_stop(sampler));

    size_t known = 0;
    for (size_t i = 0; i < spawner.count; i++) {
        known += knows_process(sampler, spawner.children[i]);
        kill(spawner.children[i], SIGKILL);
        waitpid(spawner.children[i], NULL, 0);
    }
    assert_int_equal(known, spawner.count);
    psc_sampler_free(sampler);
}

TEST(the_thread_of_a_later_sampler_is_left_out)
{
    const struct pages pages = fresh_pages(5000);
    psc_sampler *outer = fault_sampler(PSC_OPTS(psc_config, .child_threads = true), NULL, 0);
    assert_ok(psc_sampler_start(outer));
    psc_sampler *inner = fault_sampler(NULL, NULL, 0);
    sample_faults(inner, pages);
    psc_sampler_free(inner);
    assert_ok(psc_sampler_stop(outer));

    assert_int_equal(samples_in(outer, pages), pages.count);
    assert_int_equal(samples_of_thread(outer, gettid()), psc_sampler_status(outer)->samples);
    psc_sampler_free(outer);
}

static void fault_in_callback(void *pages, const psc_sample *sample)
{
    (void)sample;
    fault(*(struct pages *)pages);
    ((struct pages *)pages)->count = 0;
}

TEST(the_draining_thread_stays_out_of_a_counter_of_child_threads)
{
    struct pages own = fresh_pages(1000), drainers = fresh_pages(5000);
    psc_sampler *sampler = fault_sampler(
        NULL, PSC_OPTS(psc_sampler_options, .callback = fault_in_callback, .callback_context = &drainers), 0);
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .inherit = 1,
                                   .exclude_kernel = 1};
    const int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    sample_faults(sampler, own);
    psc_sampler_free(sampler);

    uint64_t faults = 0;
    assert_int_equal(read(counter, &faults, sizeof faults), sizeof faults);
    assert_int_equal(drainers.count, 0);
    assert_in_range(faults, 1000, 3000);
    close(counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(child_threads_are_merged_in_time_order_and_older_ones_left_out),
        cmocka_unit_test(existing_threads_are_sampled_without_the_draining_one),
        cmocka_unit_test(only_the_chosen_threads_are_sampled),
        cmocka_unit_test(another_process_is_sampled_until_it_dies),
        cmocka_unit_test(a_thread_is_sampled_only_on_the_chosen_cpu),
        cmocka_unit_test(a_whole_cpu_is_sampled),
        cmocka_unit_test(processes_that_start_while_a_sampler_of_all_cpus_does_are_known),
        cmocka_unit_test(the_thread_of_a_later_sampler_is_left_out),
        cmocka_unit_test(the_draining_thread_stays_out_of_a_counter_of_child_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
