#include "recording/synthesize.h"

#include <limits.h>

enum { BUILD_ID_SIZE = 20, MAX_NAME_LENGTH = 15 };

static uint64_t id_of(const struct psc_evsel *event)
{
    return event->ids.count ? event->ids.items[0] : 0;
}

static void put_ids(struct psc_buffer *out, pid_t first, pid_t second)
{
    psc_buffer_u32(out, (uint32_t)first);
    psc_buffer_u32(out, (uint32_t)second);
}

static void end_record(struct psc_buffer *out, size_t start, const struct psc_evsel *event,
                       const struct psc_record_origin *origin)
{
    const uint64_t type = event->attr.sample_id_all ? event->attr.sample_type : 0;
    if (type & PERF_SAMPLE_TID)
        put_ids(out, origin->process_id, origin->thread_id);
    if (type & PERF_SAMPLE_TIME)
        psc_buffer_u64(out, origin->time);
    if (type & PERF_SAMPLE_ID)
        psc_buffer_u64(out, id_of(event));
    if (type & PERF_SAMPLE_STREAM_ID)
        psc_buffer_u64(out, id_of(event));
    if (type & PERF_SAMPLE_CPU)
        psc_buffer_u64(out, origin->cpu);
    if (type & PERF_SAMPLE_IDENTIFIER)
        psc_buffer_u64(out, id_of(event));
    psc_buffer_end_record(out, start);
}

void psc_put_mapping(struct psc_buffer *out, const struct psc_evsel *event, const psc_mapping *mapping,
                     uint64_t time)
{
    const bool has_build_id = mapping->build_id && mapping->build_id_size <= BUILD_ID_SIZE;
    const uint16_t mode = mapping->process_id == -1 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const size_t start = psc_buffer_begin_record(out, PERF_RECORD_MMAP2,
                                                 mode | (has_build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
    put_ids(out, mapping->process_id, mapping->thread_id);
    psc_buffer_u64(out, mapping->address);
    psc_buffer_u64(out, mapping->length);
    psc_buffer_u64(out, mapping->file_offset);
    if (has_build_id) {
        psc_buffer_u32(out, (uint32_t)mapping->build_id_size);
        psc_buffer_put(out, mapping->build_id, mapping->build_id_size);
        psc_buffer_put(out, NULL, BUILD_ID_SIZE - mapping->build_id_size);
    } else {
        psc_buffer_u32(out, mapping->device_major);
        psc_buffer_u32(out, mapping->device_minor);
        psc_buffer_u64(out, mapping->inode);
        psc_buffer_u64(out, mapping->inode_generation);
    }
    psc_buffer_u32(out, mapping->protection);
    psc_buffer_u32(out, mapping->flags);
    psc_buffer_string(out, mapping->path, PATH_MAX - 1);
    end_record(out, start, event,
               &(struct psc_record_origin){
                   .process_id = mapping->process_id, .thread_id = mapping->thread_id, .time = time});
}

void psc_put_task(struct psc_buffer *out, const struct psc_evsel *event, const psc_task *task, uint64_t time)
{
    static const uint32_t types[] = {[PSC_TASK_FORK] = PERF_RECORD_FORK,
                                     [PSC_TASK_EXIT] = PERF_RECORD_EXIT,
                                     [PSC_TASK_NAME] = PERF_RECORD_COMM,
                                     [PSC_TASK_EXEC] = PERF_RECORD_COMM};
    const size_t start = psc_buffer_begin_record(
        out, types[task->change], task->change == PSC_TASK_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
    if (types[task->change] == PERF_RECORD_COMM) {
        put_ids(out, task->process_id, task->thread_id);
        psc_buffer_string(out, task->name, MAX_NAME_LENGTH);
    } else {
        put_ids(out, task->process_id, task->parent_process_id);
        put_ids(out, task->thread_id, task->parent_thread_id);
        psc_buffer_u64(out, time);
    }
    end_record(out, start, event,
               &(struct psc_record_origin){
                   .process_id = task->process_id, .thread_id = task->thread_id, .time = time});
}

void psc_put_cgroup(struct psc_buffer *out, const struct psc_evsel *event, const psc_cgroup *cgroup,
                    uint64_t time)
{
    const size_t start = psc_buffer_begin_record(out, PERF_RECORD_CGROUP, 0);
    psc_buffer_u64(out, cgroup->id);
    psc_buffer_string(out, cgroup->path, PATH_MAX - 1);
    end_record(out, start, event, &(struct psc_record_origin){.time = time});
}

void psc_put_loss(struct psc_buffer *out, const struct psc_evsel *event, uint64_t count,
                  const struct psc_record_origin *origin)
{
    const size_t start = psc_buffer_begin_record(out, PERF_RECORD_LOST, 0);
    psc_buffer_u64(out, id_of(event));
    psc_buffer_u64(out, count);
    end_record(out, start, event, origin);
}
