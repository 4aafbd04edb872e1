#include "cli.h"

#include <string.h>

int open_destination(struct destination *destination, const char *path, FILE *fallback)
{
    return open_private_destination(destination, path, fallback, 0666);
}

int open_private_destination(struct destination *destination, const char *path, FILE *fallback, mode_t mode)
{
    *destination = (struct destination){.stream = fallback};
    if (!path || strcmp(path, "-") == 0)
        return 0;
    destination->file = psc_file_new(path, mode);
    if (!destination->file)
        return fail_in_library();
    destination->stream = psc_file_stream(destination->file);
    return 0;
}

int close_destination(struct destination *destination, int status)
{
    end_progress();
    if (status == 0 && destination->file && psc_file_commit(destination->file) < 0)
        status = fail_in_library();
    psc_file_free(destination->file);
    *destination = (struct destination){0};
    return status;
}
