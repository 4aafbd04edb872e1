/*
 * Usage: page_scene FILE. Writes a recording of what standard input describes, so that every figure of it is
 * known beforehand. Each line is a word, numbers and perhaps a text. scene.py writes them.
 */
#include "base/alloc.h"
#include "perfdata/perfdata.h"
#include "support/records.h"
#include "support/testing.h"

#include <sys/mman.h>

enum { ROUND = 4096 }; /* lines */

struct scene {
    struct fake fake;
    char *rest; /* of the line */
    uint64_t time;
    PSC_ARRAY(uint64_t) stacks; /* each is its length, and then a callchain */
};

static uint64_t next_number(struct scene *scene)
{
    const uint64_t number = strtoull(scene->rest, &scene->rest, 10);
    scene->rest += *scene->rest == ' ';
    return number;
}

static struct psc_record_origin next_origin(struct scene *scene)
{
    struct psc_record_origin origin = {.time = scene->time = next_number(scene)};
    origin.process_id = (pid_t)next_number(scene);
    origin.thread_id = (pid_t)next_number(scene);
    return origin;
}

static void add_event(struct scene *scene)
{
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD, .sample_period = 1};
    attr.type = (uint32_t)next_number(scene);
    attr.config = next_number(scene);
    attr.sample_type |= next_number(scene);
    attr.precise_ip = next_number(scene) & 3;
    attr.context_switch = next_number(scene) & 1;
    fake_event(&scene->fake, scene->rest, attr);
}

static void add_mapping(struct scene *scene)
{
    psc_mapping mapping = {.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE};
    mapping.process_id = mapping.thread_id = (pid_t)next_number(scene);
    mapping.address = next_number(scene);
    mapping.length = next_number(scene);
    mapping.path = scene->rest;
    assert_ok(psc_builder_add_mapping(scene->fake.builder, &mapping, 0));
}

static void add_task(struct scene *scene)
{
    const struct psc_record_origin origin = next_origin(scene);
    psc_task task = {.change = (psc_task_change)next_number(scene),
                     .process_id = origin.process_id,
                     .thread_id = origin.thread_id,
                     .parent_process_id = origin.process_id,
                     .parent_thread_id = origin.process_id};
    task.name = task.change == PSC_TASK_NAME ? scene->rest : NULL;
    assert_ok(psc_builder_add_task(scene->fake.builder, &task, origin.time));
}

static void add_label(struct scene *scene)
{
    const struct psc_record_origin origin = next_origin(scene);
    assert_ok(psc_builder_add_label(scene->fake.builder, origin.thread_id, origin.time, scene->rest));
}

static void add_switch(struct scene *scene)
{
    const struct psc_record_origin origin = next_origin(scene);
    const uint16_t misc = next_number(scene) ? PERF_RECORD_MISC_SWITCH_OUT : 0;
    fake_record(&scene->fake, PERF_RECORD_SWITCH, misc, "", 0, origin);
}

static void add_loss(struct scene *scene)
{
    const struct psc_record_origin origin = next_origin(scene);
    assert_ok(psc_builder_add_loss(scene->fake.builder, next_number(scene), &origin));
}

static void add_stack(struct scene *scene)
{
    const size_t first = scene->stacks.count;
    assert_ok(psc_array_push(&scene->stacks, 0));
    assert_ok(psc_array_push(&scene->stacks, PERF_CONTEXT_USER));
    while (*scene->rest)
        assert_ok(psc_array_push(&scene->stacks, next_number(scene)));
    scene->stacks.items[first] = scene->stacks.count - first - 1;
}

static void add_sample(struct scene *scene)
{
    const struct psc_record_origin origin = next_origin(scene);
    const uint64_t *stack = scene->stacks.items + next_number(scene);
    struct fake_sample sample = {.misc = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP,
                                 .pid = (uint32_t)origin.process_id,
                                 .tid = (uint32_t)origin.thread_id,
                                 .time = origin.time,
                                 .ip = stack[2],
                                 .callchain = stack + 1,
                                 .callchain_count = stack[0]};
    sample.period = next_number(scene);
    sample.event = (unsigned)next_number(scene);
    sample.addr = next_number(scene);
    sample.data_src = next_number(scene);
    fake_sample(&scene->fake, sample);
}

static void take_line(struct scene *scene, char *line)
{
    static const struct {
        const char *word;
        void (*add)(struct scene *scene);
    } kinds[] = {{"sample", add_sample}, {"stack", add_stack}, {"event", add_event},   {"map", add_mapping},
                 {"task", add_task},     {"label", add_label}, {"switch", add_switch}, {"loss", add_loss}};
    scene->rest = strsep(&line, "\n");
    const char *word = strsep(&scene->rest, " ");
    size_t kind = 0;
    while (strcmp(kinds[kind].word, word) != 0)
        assert_true(++kind < PSC_COUNT_OF(kinds));
    kinds[kind].add(scene);
}

int main(int argc, char **argv)
{
    struct scene scene = {0};
    char *line = NULL;
    size_t size = 0;
    assert_int_equal(argc, 2);
    fake_begin(&scene.fake, NULL);
    assert_ok(psc_perfdata_stream(scene.fake.builder, argv[1], &(struct psc_perfdata_options){0}));
    for (size_t count = 1; getline(&line, &size, stdin) > 0; count++) {
        take_line(&scene, line);
        if (count % ROUND == 0)
            assert_ok(psc_builder_end_round(scene.fake.builder, scene.time));
    }
    psc_recording_free(fake_finish(&scene.fake));
    psc_array_release(&scene.stacks);
    free(line);
    return 0;
}
