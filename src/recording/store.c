#include "recording/store.h"

#include "base/descriptor.h"
#include "base/guard.h"

#include <fcntl.h>
#include <unistd.h>

enum { SPILL_SIZE = 2 << 20, WINDOW_STEP = 128 << 10 };

static const char *temporary_directory(void)
{
    const char *directory = secure_getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

static int fail_to_spill(int code)
{
    return psc_fail(code,
                    "cannot keep the recording's records in '%s': %m; set TMPDIR to a directory with room",
                    temporary_directory());
}

static int open_temporary(struct psc_store *store)
{
    char *path = psc_strprintf("%s/perfscope-XXXXXX", temporary_directory());
    if (!path)
        return -ENOMEM;
    const int created = mkostemp(path, O_CLOEXEC);
    if (created >= 0)
        unlink(path);
    store->fd = psc_descriptor_adopt(created);
    free(path);
    return store->fd < 0 ? fail_to_spill(-store->fd) : 0;
}

static int fail_as_lost(void)
{
    return psc_fail(EBADF, "cannot get at the recording's records: " PSC_DESCRIPTOR_LOST "; open it again");
}

static int spill(struct psc_store *store)
{
    PSC_DEFER_CANCEL();
    const int error = store->fd < 0 ? open_temporary(store) : 0;
    if (error)
        return error;
    if (!psc_descriptor_is_ours(store->fd))
        return fail_as_lost();
    PSC_MUTE_WRITE_SIGNALS();
    for (size_t done = 0; done < store->memory.count;) {
        const ssize_t written = write(store->fd, store->memory.items + done, store->memory.count - done);
        if (written < 0 && errno != EINTR)
            return fail_to_spill(errno);
        done += written > 0 ? (size_t)written : 0;
    }
    store->memory.count = 0;
    return 0;
}

int psc_store_append(struct psc_store *store, const void *bytes, size_t size)
{
    if (store->may_spill && store->memory.count + size > SPILL_SIZE) {
        const int error = spill(store);
        if (error)
            return error;
    }
    if (psc_array_reserve(&store->memory, size) < 0)
        return -ENOMEM;
    psc_buffer_put(&store->memory, bytes, size);
    store->size += size;
    return 0;
}

int psc_store_seal(struct psc_store *store)
{
    struct psc_buffer *memory = &store->memory;
    if (store->fd >= 0) {
        const int error = spill(store);
        psc_array_release(memory);
        return error;
    }
    uint8_t *fitted = memory->count ? realloc(memory->items, memory->count) : NULL;
    if (fitted)
        *memory = (struct psc_buffer){.items = fitted, .count = memory->count, .capacity = memory->count};
    return 0;
}

int psc_store_read(const struct psc_store *store, uint64_t offset, void *bytes, size_t size)
{
    if (store->fd < 0 && size)
        memcpy(bytes, store->memory.items + offset, size);
    if (store->fd < 0)
        return 0;
    if (!psc_descriptor_is_ours(store->fd))
        return fail_as_lost();
    PSC_DEFER_CANCEL();
    for (size_t done = 0; done < size;) {
        const uint64_t at = offset + done;
        const ssize_t got = pread(store->fd, (char *)bytes + done, size - done, (off_t)(store->base + at));
        if (got == 0)
            return psc_fail(EIO, "the recording's file has shrunk since it was opened: offset %lu is gone",
                            at);
        if (got < 0 && errno != EINTR)
            return psc_fail(errno, "cannot read the recording at offset %lu: %m", at);
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

void psc_store_release(struct psc_store *store)
{
    psc_descriptor_close(store->fd);
    free(store->memory.items);
    *store = PSC_EMPTY_STORE;
}

void psc_window_open(struct psc_window *window, const struct psc_store *store, uint64_t begin, uint64_t end)
{
    *window =
        (struct psc_window){.store = store, .limit_offset = begin, .end_offset = end, .step = WINDOW_STEP};
    if (store->fd < 0 && begin < end) {
        window->at = store->memory.items + begin;
        window->limit = store->memory.items + end;
        window->limit_offset = end;
    }
}

void psc_window_release(struct psc_window *window)
{
    free(window->buffer);
    *window = (struct psc_window){0};
}

int psc_window_fill(struct psc_window *window, size_t size)
{
    if (psc_window_size(window) >= size || window->limit_offset == window->end_offset)
        return 0;

    const uint64_t offset = psc_window_offset(window), remaining = psc_window_remaining(window);
    size_t wanted = 2 * size > window->step ? 2 * size : window->step;
    if (wanted > remaining)
        wanted = remaining;
    window->at = window->limit = NULL;
    window->limit_offset = offset;
    if (wanted > window->capacity) {
        free(window->buffer);
        window->buffer = malloc(wanted);
        window->capacity = window->buffer ? wanted : 0;
        if (!window->buffer)
            return psc_fail_memory();
    }
    const int error = psc_store_read(window->store, offset, window->buffer, wanted);
    if (error)
        return error;
    window->at = window->buffer;
    window->limit = window->buffer + wanted;
    window->limit_offset = offset + wanted;
    return 0;
}

void psc_window_skip(struct psc_window *window, uint64_t size)
{
    if (size < psc_window_size(window)) {
        window->at += size;
        return;
    }
    window->limit_offset = psc_window_offset(window) + size;
    window->at = window->limit;
}
