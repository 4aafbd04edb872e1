#include "recording/tracing.h"

#include "base/number.h"
#include "event/lookup.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* Its size, then its text. False if it cannot be read. */
static bool put_file(struct psc_buffer *out, const char *folder, const char *name)
{
    char path[PATH_MAX], block[4096];
    psc_snprintf(path, sizeof path, "%s/%s", folder, name);
    const size_t start = out->count;
    psc_buffer_u64(out, 0);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t got;
    while ((got = read(fd, block, sizeof block)) > 0)
        psc_buffer_put(out, block, (size_t)got);
    close(fd);
    const uint64_t size = out->count - start - sizeof size;
    if (!out->is_incomplete)
        memcpy(out->items + start, &size, sizeof size);
    return got == 0;
}

static bool put_named_file(struct psc_buffer *out, const char *folder, const char *name)
{
    psc_buffer_put(out, name, strlen(name) + 1);
    return put_file(out, folder, name);
}

/* A system with the one event that `name` stands for: SYSTEM:EVENT, perhaps with modifiers. */
static bool put_system(struct psc_buffer *out, const char *folder, const char *name)
{
    const size_t length = strcspn(name, ":/");
    if (name[length] != ':')
        return false;
    const char *event = name + length + 1;
    char format[PATH_MAX];
    psc_snprintf(format, sizeof format, "%.*s/%.*s/format", (int)length, name, (int)strcspn(event, ":/"),
                 event);
    psc_buffer_put(out, name, length);
    psc_buffer_put(out, NULL, 1);
    psc_buffer_u32(out, 1);
    return put_file(out, folder, format);
}

/* The start of a trace-cmd file, version 0.6. */
static bool put_tracing_data(struct psc_buffer *out, const psc_recording *recording, uint32_t count)
{
    static const char magic[] = "\027\010Dtracing0.6";
    static const uint8_t little_endian_64_bit[] = {0, 8};
    const char *folder = psc_tracepoint_folder();
    if (!folder)
        return false;
    psc_buffer_put(out, magic, sizeof magic);
    psc_buffer_put(out, little_endian_64_bit, sizeof little_endian_64_bit);
    psc_buffer_u32(out, (uint32_t)sysconf(_SC_PAGESIZE));
    bool is_whole = put_named_file(out, folder, "header_page") && put_named_file(out, folder, "header_event");
    psc_buffer_u32(out, 0); /* ftrace's own events */
    psc_buffer_u32(out, count);
    PSC_EACH (event, &recording->events) {
        if (event->attr.type == PERF_TYPE_TRACEPOINT)
            is_whole = is_whole && put_system(out, folder, event->name);
    }
    psc_buffer_u32(out, 0); /* kernel symbols */
    psc_buffer_u32(out, 0); /* printk formats */
    psc_buffer_u64(out, 0); /* names of tasks */
    return is_whole;
}

int psc_recording_add_tracing_data(psc_recording *recording)
{
    uint32_t count = 0;
    PSC_EACH (event, &recording->events)
        count += event->attr.type == PERF_TYPE_TRACEPOINT;
    struct psc_buffer *section = &recording->features[FEATURE_TRACING_DATA];
    if (!count || put_tracing_data(section, recording, count))
        return psc_buffer_status(section);
    psc_array_release(section);
    return psc_warn(&recording->warnings,
                    "a tracepoint's format could not be read from tracefs, so perf will not "
                    "open a file of this recording; name tracepoints as SYSTEM:EVENT");
}
