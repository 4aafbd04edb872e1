/*
 * The build-id cache, in perf's layout: PATH/ID/elf, and a link to that folder from .build-id/. Each file
 * that we put there also has a link in .perfscope/, whose time says when it was last needed. Only those are
 * removed.
 */
#include "cache/cache.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/options.h"
#include "cache/needed_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_MAX_BYTES (UINT64_C(2) << 30)
#define INDEX_FOLDER ".perfscope"

struct entry {
    struct timespec last_use;
    uint64_t size;
    char name[NAME_MAX + 1]; /* in the index */
};

struct cache {
    struct psc_file_sink sink;
    char root[PATH_MAX];
    uint64_t max_bytes;
    struct timespec start; /* what has been used since is this recording's, and stays */

    bool has_read_index;
    PSC_ARRAY(struct entry) entries; /* the least recently used last */
    uint64_t bytes;
    char too_large[PATH_MAX]; /* the first file that did not fit */
};

static void index_path(const struct cache *cache, const struct psc_needed_file *file, char path[PATH_MAX])
{
    psc_format_path(path, "%s/" INDEX_FOLDER "/%s.%s", cache->root, strrchr(file->folder, '/') + 1,
                    file->name);
}

static void link_path(const struct cache *cache, const char *id, char path[PATH_MAX])
{
    psc_format_path(path, "%s/.build-id/%.2s/%s", cache->root, id, id + 2);
}

/* Under any path, since the same binary is often in several places. */
static void file_path(const struct cache *cache, const struct psc_needed_file *file, char path[PATH_MAX])
{
    char link[PATH_MAX];
    if (file->build_id)
        link_path(cache, psc_build_id_text(file->build_id).digits, link);
    if (file->build_id && access(link, X_OK) == 0)
        psc_format_path(path, "%s/%s", link, file->name);
    else
        psc_format_path(path, "%s/%s/%s", cache->root, file->folder, file->name);
}

/* perf links a binary into the cache where it can, and then loses it to whatever writes over the original. */
static bool is_intact(const struct psc_needed_file *file, const char *path)
{
    struct psc_build_id id;
    if (strcmp(file->name, "elf") != 0)
        return access(path, R_OK) == 0;
    return psc_build_id_of_file(path, 0, &id) && psc_build_id_equal(&id, file->build_id);
}

static bool wants(struct psc_file_sink *sink, const struct psc_needed_file *file)
{
    const struct cache *cache = (struct cache *)sink;
    char path[PATH_MAX];
    file_path(cache, file, path);
    if (!is_intact(file, path))
        return true;
    struct timespec times[2] = {cache->start, cache->start};
    index_path(cache, file, path);
    utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
    return false;
}

static int64_t compare_times(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec - b.tv_sec : a.tv_nsec - b.tv_nsec;
}

static int compare_entries(const void *left, const void *right)
{
    const int64_t difference =
        compare_times(((const struct entry *)right)->last_use, ((const struct entry *)left)->last_use);
    return (difference > 0) - (difference < 0);
}

static int read_index(struct cache *cache)
{
    char path[PATH_MAX];
    psc_format_path(path, "%s/" INDEX_FOLDER, cache->root);
    DIR *index = opendir(path);
    if (!index)
        return psc_fail(errno, "cannot read %s: %m", path);
    int error = 0;
    for (const struct dirent *item; !error && (item = readdir(index));) {
        struct stat link, file;
        if (fstatat(dirfd(index), item->d_name, &link, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISLNK(link.st_mode))
            continue;
        if (fstatat(dirfd(index), item->d_name, &file, 0) < 0) { /* the user has cleaned up */
            unlinkat(dirfd(index), item->d_name, 0);
            continue;
        }
        struct entry entry = {.last_use = link.st_mtim, .size = (uint64_t)file.st_size};
        snprintf(entry.name, sizeof entry.name, "%s", item->d_name);
        cache->bytes += entry.size;
        error = psc_array_push(&cache->entries, entry);
    }
    closedir(index);
    if (cache->entries.count)
        qsort(cache->entries.items, cache->entries.count, sizeof *cache->entries.items, compare_entries);
    cache->has_read_index = true;
    return error;
}

/* With the folders that it leaves empty. False, and nothing is removed, if it is needed now. */
static bool evict(const struct cache *cache, struct entry *entry)
{
    char link[PATH_MAX], file[PATH_MAX], root[PATH_MAX];
    struct stat status;
    psc_format_path(link, "%s/" INDEX_FOLDER "/%s", cache->root, entry->name);
    if (lstat(link, &status) == 0 && compare_times(status.st_mtim, cache->start) >= 0)
        return false;
    if (realpath(link, file) && realpath(cache->root, root) && strncmp(file, root, strlen(root)) == 0 &&
        file[strlen(root)] == '/' && unlink(file) == 0) {
        do
            *strrchr(file, '/') = '\0';
        while (strlen(file) > strlen(root) && rmdir(file) == 0);
    }
    unlink(link);
    *strchrnul(entry->name, '.') = '\0';
    if (strlen(entry->name) > 2) {
        link_path(cache, entry->name, link);
        if (access(link, F_OK) < 0)
            unlink(link);
    }
    return true;
}

static bool make_room(struct cache *cache, uint64_t size)
{
    while (size <= cache->max_bytes && cache->bytes + size > cache->max_bytes && cache->entries.count) {
        struct entry *oldest = &cache->entries.items[--cache->entries.count];
        if (evict(cache, oldest))
            cache->bytes -= oldest->size;
    }
    return cache->bytes + size <= cache->max_bytes;
}

/* The folders of `path` below the cache's own parent. */
static int make_folders(const struct cache *cache, char *path)
{
    for (char *slash = path + strlen(cache->root); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const int error =
            mkdir(path, 0700) < 0 && errno != EEXIST ? psc_fail(errno, "cannot make %s: %m", path) : 0;
        *slash = '/';
        if (error)
            return error;
    }
    return 0;
}

static int make_link(const struct cache *cache, char *path, const char *up, const char *target)
{
    char relative[PATH_MAX];
    const int error = make_folders(cache, path);
    if (error || access(path, F_OK) == 0)
        return error;
    psc_format_path(relative, "%s%s", up, target);
    unlink(path);
    return symlink(relative, path) < 0 && errno != EEXIST ? psc_fail(errno, "cannot make %s: %m", path) : 0;
}

static int write_file(const struct cache *cache, char *path, psc_bytes contents)
{
    int error = make_folders(cache, path);
    if (error)
        return error;
    unlink(path); /* a stale one, whose mode is not to be kept */
    psc_file *file = psc_file_new(path, 0600);
    if (!file)
        return psc_negative_errno();
    fwrite(contents.data, 1, contents.size, psc_file_stream(file));
    error = psc_file_commit(file);
    psc_file_free(file);
    return error;
}

static int add(struct psc_file_sink *sink, const struct psc_needed_file *file, psc_bytes contents)
{
    struct cache *cache = (struct cache *)sink;
    char path[PATH_MAX], link[PATH_MAX];
    index_path(cache, file, link);
    int error = make_folders(cache, link);
    if (!error && !cache->has_read_index)
        error = read_index(cache);
    if (error)
        return error;
    if (!make_room(cache, contents.size)) {
        if (!*cache->too_large)
            psc_format_path(cache->too_large, "%s", file->origin);
        return 0;
    }

    file_path(cache, file, path);
    error = write_file(cache, path, contents);
    if (error)
        return error;
    cache->bytes += contents.size;
    error = make_link(cache, link, "..", path + strlen(cache->root));
    wants(sink, file); /* which marks it as used */
    if (error || !file->build_id)
        return error;
    link_path(cache, psc_build_id_text(file->build_id).digits, link);
    return make_link(cache, link, "../../", file->folder);
}

/* Under sudo, HOME may still be that of the user who typed it. */
static int choose_root(struct cache *cache, const char *directory)
{
    const char *home = secure_getenv("HOME");
    if (!directory && !(home && *home))
        return psc_fail(ENOENT, "HOME is not set");
    if (!psc_format_path(cache->root, "%s%s", directory ? directory : home, directory ? "" : "/.debug") ||
        strlen(cache->root) > PATH_MAX / 2)
        return psc_fail(ENAMETOOLONG, "the cache's path is too long");
    struct stat status;
    const char *nearest = directory || access(cache->root, F_OK) == 0 ? cache->root : home;
    if (stat(nearest, &status) == 0 && status.st_uid != geteuid() &&
        (nearest == cache->root || geteuid() == 0))
        return psc_fail(EACCES, "%s belongs to another user; set HOME to a folder of your own", nearest);
    return 0;
}

static int fill(struct cache *cache, const psc_recording *recording, const struct psc_held_file *held,
                size_t held_count)
{
    struct psc_resolver *resolver = psc_resolver_new(recording, NULL);
    if (!resolver)
        return psc_negative_errno();
    resolver->modules.search.is_offline = true;
    resolver->modules.held = held;
    resolver->modules.held_count = held_count;
    const int error = psc_each_needed_file(resolver, recording, &cache->sink);
    psc_resolver_free(resolver);
    if (error || !*cache->too_large)
        return error;
    return psc_fail(EFBIG, "%s does not fit into the %" PRIu64 " MiB that %s may take", cache->too_large,
                    cache->max_bytes >> 20, cache->root);
}

int psc_cache_binaries(const psc_recording *recording, const psc_cache_options *given,
                       const struct psc_held_file *held, size_t held_count)
{
    PSC_DEFER_CANCEL();
    psc_cache_options options;
    if (psc_options_read(&options, given) < 0)
        return psc_negative_errno();
    struct cache *cache = psc_calloc(1, sizeof *cache);
    if (!cache)
        return -ENOMEM;
    cache->sink = (struct psc_file_sink){.wants = wants, .add = add};
    cache->max_bytes = options.max_bytes ? options.max_bytes : DEFAULT_MAX_BYTES;
    clock_gettime(CLOCK_REALTIME, &cache->start);
    int error = choose_root(cache, options.directory);
    if (!error)
        error = fill(cache, recording, held, held_count);
    psc_array_release(&cache->entries);
    free(cache);
    return error ? psc_fail(-error, "cannot keep the sampled binaries, so a rebuild may lose their names: %s",
                            psc_last_error())
                 : 0;
}

int psc_recording_cache_binaries(const psc_recording *recording, const psc_cache_options *options)
{
    return psc_cache_binaries(recording, options, NULL, 0);
}
