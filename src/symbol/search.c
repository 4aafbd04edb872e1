#include "symbol/search.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

bool psc_format_path(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX;
}

bool psc_search_directory(const struct psc_search_paths *search, unsigned index, char path[PATH_MAX])
{
    const char *const directories[][2] = {
        {search->debug_directory, ""},      {search->root, PSC_SYSTEM_DEBUG_DIRECTORY},
        {"", PSC_SYSTEM_DEBUG_DIRECTORY},   {search->root, "/.debug"},
        {secure_getenv("HOME"), "/.debug"},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(directories); i++) {
        if (directories[i][0] && psc_format_path(path, "%s%s", directories[i][0], directories[i][1]) &&
            index-- == 0)
            return true;
    }
    return false;
}

int psc_try_path(struct psc_image *image, const struct psc_build_id *id, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (image->elf || length < 0 || length >= PATH_MAX)
        return 0;

    const int error = psc_image_open(image, path);
    if (!error && !psc_build_id_equal(&image->build_id, id))
        psc_image_close(image);
    return psc_is_out_of_resources(error) ? error : 0;
}

int psc_search_by_id(struct psc_image *image, const struct psc_build_id *id, enum psc_file_kind kind,
                     const struct psc_search_paths *search)
{
    /* The layouts of distributions' packages, and of perf's cache. */
    static const char *const suffixes[][4] = {
        [PSC_FILE_BINARY] = {"", "/elf", "/vdso"}, [PSC_FILE_DEBUG] = {".debug", "/debug"}};
    const struct psc_build_id_text text = psc_build_id_text(id);
    char directory[PATH_MAX];
    int error = 0;
    for (unsigned i = 0; id->size >= 2 && !error && psc_search_directory(search, i, directory); i++) {
        for (const char *const *suffix = suffixes[kind]; *suffix && !error; suffix++)
            error = psc_try_path(image, id, "%s/.build-id/%.2s/%s%s", directory, text.digits, text.digits + 2,
                                 *suffix);
    }
    return error;
}

/* Loaded on demand, as libdw does: linking it would bring libcurl and TLS into every program. */
static struct {
    void *(*begin)(void);
    int (*find[2])(void *client, const unsigned char *id, int size, char **path);
    void (*end)(void *client);
    bool is_loaded;
} debuginfod;

static void load_debuginfod(void)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    debuginfod.is_loaded =
        library && (*(void **)&debuginfod.begin = dlsym(library, "debuginfod_begin")) &&
        (*(void **)&debuginfod.find[PSC_FILE_BINARY] = dlsym(library, "debuginfod_find_executable")) &&
        (*(void **)&debuginfod.find[PSC_FILE_DEBUG] = dlsym(library, "debuginfod_find_debuginfo")) &&
        (*(void **)&debuginfod.end = dlsym(library, "debuginfod_end"));
}

static bool has_servers(void)
{
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

static bool can_fetch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return has_servers() && pthread_once(&once, load_debuginfod) == 0 && debuginfod.is_loaded;
}

int psc_fetch_by_id(struct psc_image *image, const struct psc_build_id *id, enum psc_file_kind kind,
                    const struct psc_search_paths *search)
{
    void *client = !image->elf && id->size && !search->is_offline && can_fetch() ? debuginfod.begin() : NULL;
    if (!client)
        return 0;
    char *path = NULL;
    const int file = debuginfod.find[kind](client, id->bytes, id->size, &path);
    debuginfod.end(client);
    if (file < 0)
        return 0;
    close(file);
    const int error = psc_try_path(image, id, "%s", path);
    free(path);
    return error;
}

const char *psc_debuginfod_advice(void)
{
    return !has_servers() ? "set DEBUGINFOD_URLS to a server that has it"
           : can_fetch()  ? "add a server that has it to DEBUGINFOD_URLS"
                          : "install libdebuginfod1, without which DEBUGINFOD_URLS is not used";
}
