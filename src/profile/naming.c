/* How the writers call and colour code. */
#include "profile/profile.h"

#include <inttypes.h>
#include <string.h>

const char *psc_short_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

char *psc_frame_label(const psc_frame *frame)
{
    if (strcmp(frame->module, "[unknown]") == 0)
        return psc_strdup(frame->module);
    return psc_strprintf("%s+0x%" PRIx64, psc_short_path(frame->module),
                         frame->module_offset - frame->function_offset);
}

static bool is_library(const char *module)
{
    const char *name = psc_short_path(module);
    const size_t length = strlen(name);
    return *module == '[' || strstr(name, ".so.") || (length > 3 && strcmp(name + length - 3, ".so") == 0);
}

enum psc_code_kind psc_code_kind(const psc_function *function)
{
    if (!*function->module)
        return CODE_NONE;
    return function->is_kernel ? CODE_KERNEL : is_library(function->module) ? CODE_LIBRARY : CODE_PROGRAM;
}
