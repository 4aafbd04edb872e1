#include "base/path.h"

#include "base/alloc.h"
#include "base/number.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MAX_LINKS = 40 /* the kernel's own limit */ };

char *psc_path_absolute(const char *path)
{
    if (*path == '/')
        return psc_strdup(path);
    char *directory = *path ? getcwd(NULL, 0) : NULL;
    if (!directory)
        return psc_fail_null(*path ? errno : ENOENT, "cannot find '%s': %m", path);
    char *absolute = psc_strprintf("%s/%s", directory[1] ? directory : "", path);
    free(directory);
    return absolute;
}

static int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/", "/proc/thread-self/fd/"};
    for (size_t i = 0; i < PSC_COUNT_OF(folders); i++) {
        const size_t length = strlen(folders[i]);
        uint64_t number;
        if (strncmp(path, folders[i], length) == 0 && psc_parse_u64(path + length, &number) &&
            number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

char *psc_path_follow(const char *path, int *fd)
{
    char *target = psc_calloc(1, PATH_MAX), *here = target ? psc_strdup(path) : NULL;
    for (int links = 0; here && (*fd = descriptor_named(here)) < 0 && links < MAX_LINKS; links++) {
        const int length = (int)readlink(here, target, PATH_MAX);
        if (length <= 0)
            break;
        const int folder = *target == '/' ? 0 : (int)(strrchr(here, '/') + 1 - here);
        char *next = psc_strprintf("%.*s%.*s", folder, here, length, target);
        free(here);
        here = next;
    }
    free(target);
    return here;
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *psc_path_append(const char *path, const char *suffix)
{
    const char *name = file_name(path), *end = name + strnlen(name, NAME_MAX - strlen(suffix));
    while (end > name && ((unsigned char)*end & 0xc0) == 0x80) /* not within a character */
        end--;
    return psc_strprintf("%.*s%s", (int)(end - path), path, suffix);
}

const char *psc_path_extension(const char *path)
{
    const char *dot = strrchr(file_name(path), '.');
    return dot ? dot : path + strlen(path);
}

psc_format psc_format_of_path(const char *path)
{
    static const struct {
        const char *ending;
        psc_format format;
    } formats[] = {
        {".txt", PSC_FORMAT_TABLE},     {".csv", PSC_FORMAT_CSV},          {".json", PSC_FORMAT_JSON},
        {".folded", PSC_FORMAT_FOLDED}, {".collapsed", PSC_FORMAT_FOLDED}, {".svg", PSC_FORMAT_SVG},
        {".pprof", PSC_FORMAT_PPROF},   {".pb.gz", PSC_FORMAT_PPROF},      {".html", PSC_FORMAT_HTML},
        {".htm", PSC_FORMAT_HTML},      {".data", PSC_FORMAT_PERF_DATA},   {".md", PSC_FORMAT_MARKDOWN},
    };
    const size_t length = path ? strlen(path) : 0;
    for (size_t i = 0; path && i < PSC_COUNT_OF(formats); i++) {
        const size_t ending = strlen(formats[i].ending);
        if (length >= ending && strcasecmp(path + length - ending, formats[i].ending) == 0)
            return formats[i].format;
    }
    return PSC_FORMAT_DEFAULT;
}

int64_t psc_mpi_rank(void)
{
    /* Slurm's comes last: under mpirun inside a job, it is that of the launcher. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                            "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < PSC_COUNT_OF(variables); i++) {
        const char *text = secure_getenv(variables[i]);
        uint64_t rank;
        if (text && psc_parse_u64(text, &rank) && rank <= INT32_MAX)
            return (int64_t)rank;
    }
    return PSC_UNKNOWN;
}

/* `start`, then `length` bytes of `text`, then what `placeholder` stands for. */
static char *join_expanded(const char *start, const char *text, int length, char placeholder)
{
    struct utsname host = {0};
    const int64_t rank = psc_mpi_rank();
    switch (placeholder) {
    case 'h':
        uname(&host);
        return psc_strprintf("%s%.*s%s", start, length, text, host.nodename);
    case 'p':
        return psc_strprintf("%s%.*s%d", start, length, text, getpid());
    case 'r':
        return psc_strprintf("%s%.*s%" PRId64, start, length, text, rank < 0 ? 0 : rank);
    case '%':
        return psc_strprintf("%s%.*s%%", start, length, text);
    default:
        return psc_fail_null(EINVAL,
                             "the file name has '%.2s', which stands for nothing; use %%h, %%p, %%r or %%%%",
                             text + length);
    }
}

char *psc_path_expand(const char *pattern)
{
    if (!pattern)
        return psc_fail_null(EINVAL, "cannot name a file: the pattern is NULL");
    char *done = psc_strdup("");
    for (const char *at; done && (at = strchr(pattern, '%')); pattern = at + 2) {
        char *longer = join_expanded(done, pattern, (int)(at - pattern), at[1]);
        free(done);
        done = longer;
    }
    char *path = done ? psc_strprintf("%s%s", done, pattern) : NULL;
    free(done);
    return path;
}
