/* Saying which package or flag would give nameless code its names. */
#include "symbol/module.h"
#include "symbol/process.h"

#include <dirent.h>
#include <stdio.h>

enum { PACKAGE_NAME_SIZE = NAME_MAX + 1, LIKELY_LETTERS = 4 };

static const char package_lists[] = "/var/lib/dpkg/info";

/* Since /bin and /lib became links, a list may have the path with or without /usr. */
static bool lists_file(const char *list, const char *path)
{
    char name[PATH_MAX], line[PATH_MAX];
    struct psc_text_file text = {0};
    if (!psc_format_path(name, "%s/%s", package_lists, list) || !psc_format_path(line, "\n%s\n", path) ||
        psc_text_file_read(&text, name, NULL) < 0)
        return false;
    bool is_listed = strstr(text.items, line);
    if (!is_listed && strncmp(path, "/usr/", strlen("/usr/")) == 0) {
        line[strlen("/usr")] = '\n';
        is_listed = strstr(text.items, line + strlen("/usr"));
    }
    psc_array_release(&text);
    return is_listed;
}

/* Reading every list takes a while, so those of packages that are named like the file come first. */
static bool find_package(const char *path, char package[PACKAGE_NAME_SIZE])
{
    const char *file = strrchr(path, '/') + 1;
    const bool is_packaged = strncmp(path, "/usr/", strlen("/usr/")) == 0 ||
                             strncmp(path, "/lib", strlen("/lib")) == 0 || strstr(path, "bin/") == path + 1 ||
                             strstr(path, "sbin/") == path + 1;
    DIR *lists = is_packaged ? opendir(package_lists) : NULL;
    *package = '\0';
    for (int round = 0; lists && round < 2 && !*package; round++, rewinddir(lists)) {
        for (const struct dirent *entry; !*package && (entry = readdir(lists));) {
            const char *name = entry->d_name, *extension = strrchr(name, '.');
            const bool is_likely = strncmp(name, file, LIKELY_LETTERS) == 0;
            if (is_likely == (round == 0) && extension && strcmp(extension, ".list") == 0 &&
                lists_file(name, path))
                snprintf(package, PACKAGE_NAME_SIZE, "%.*s", (int)(extension - name), name);
        }
    }
    if (lists)
        closedir(lists);
    *strchrnul(package, ':') = '\0';
    return *package;
}

/* Debian makes PACKAGE-dbgsym for all but a few, which have older names. */
static void name_debug_package(const char *package, char name[PACKAGE_NAME_SIZE + 8])
{
    const char *python = strstr(package, "python3.");
    if (python)
        snprintf(name, PACKAGE_NAME_SIZE + 8, "%.*s-dbg", (int)strcspn(python, "-"), python);
    else if (strncmp(package, "openjdk-", strlen("openjdk-")) == 0)
        snprintf(name, PACKAGE_NAME_SIZE + 8, "openjdk-%ld-dbg",
                 strtol(package + strlen("openjdk-"), NULL, 10));
    else
        snprintf(name, PACKAGE_NAME_SIZE + 8, "%s-%s", package,
                 strcmp(package, "libc6") == 0 ? "dbg" : "dbgsym");
}

static int warn_of_stripped_file(struct psc_modules *modules, const struct psc_module *module)
{
    char package[PACKAGE_NAME_SIZE], debug_package[PACKAGE_NAME_SIZE + 8];
    if (!find_package(module->path, package))
        return psc_modules_warn(
            modules,
            "%s is stripped, so some of its functions have no names: install its debug package, "
            "build it without -s or strip, give its debug file's folder as --debug-dir, or %s",
            module->path, psc_debuginfod_advice());
    name_debug_package(package, debug_package);
    return psc_modules_warn(modules,
                            "%s is stripped, so some of its functions have no names: install %s, or %s",
                            module->path, debug_package, psc_debuginfod_advice());
}

int psc_module_warn_of_missing_name(struct psc_modules *modules, struct psc_module *module)
{
    if (module->has_been_warned_of)
        return 0;
    int error = 0;
    if (module->kind == PSC_MODULE_FILE && module->binary && module->binary->is_stripped)
        error = warn_of_stripped_file(modules, module);
    else if (module->kind == PSC_MODULE_ANONYMOUS && !module->jit &&
             !(module->inherited && module->inherited->jit))
        error = psc_modules_warn(
            modules, "no names for generated code, because its process wrote no /tmp/perf-PID.map: run "
                     "node with --perf-basic-prof, java with -XX:+UnlockDiagnosticVMOptions "
                     "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer, or python with -X perf");
    else
        return 0;
    module->has_been_warned_of = !error;
    return error;
}
