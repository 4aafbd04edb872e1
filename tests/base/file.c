#include "support/testing.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_holds(const char *path, const char *expected)
{
    char *text = read_file(path);
    assert_string_equal(text, expected);
    free(text);
}

static void assert_no_draft_is_left(void)
{
    glob_t found;
    assert_int_equal(glob("*.new-*", 0, NULL, &found), GLOB_NOMATCH);
}

static psc_file *begin(const char *path, const char *text)
{
    psc_file *file = psc_file_new(path, 0666);
    assert_made(file);
    fputs(text, psc_file_stream(file));
    return file;
}

TEST(the_old_file_stays_until_the_commit)
{
    write_file("kept", "old");
    psc_file_free(begin("kept", "discarded"));
    psc_file *file = begin("kept", "new");
    assert_holds("kept", "old");
    assert_ok(psc_file_commit(file));
    assert_holds("kept", "new");
    assert_fails(psc_file_commit(file), EINVAL, "twice");
    psc_file_free(file);
    assert_no_draft_is_left();
}

TEST(a_failed_write_destroys_nothing)
{
    write_file("full", "old");
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    psc_file *file = begin("full", "more than four bytes");

    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, limit.rlim_max});
    const int error = psc_file_commit(file);
    setrlimit(RLIMIT_FSIZE, &limit);

    assert_fails(error, EFBIG, "cannot write");
    psc_file_free(file);
    assert_holds("full", "old");
    assert_no_draft_is_left();
}

TEST(a_link_and_a_private_mode_survive)
{
    write_file("private", "old");
    assert_ok(chmod("private", 0600));
    assert_ok(symlink("private", "link"));
    psc_file *file = begin("link", "new");
    assert_ok(psc_file_commit(file));
    psc_file_free(file);

    struct stat status;
    assert_true(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat("private", &status) == 0 && (status.st_mode & 0777) == 0600);
    assert_holds("private", "new");
}

TEST(a_device_is_written_and_not_replaced)
{
    psc_file *file = begin("/dev/full", "x");
    assert_fails(psc_file_commit(file), ENOSPC, "/dev/full");
    psc_file_free(file);
}

TEST(an_impossible_path_fails_at_once)
{
    assert_null(psc_file_new("missing/file", 0666));
    assert_int_equal(errno, ENOENT);
    assert_contains(psc_last_error(), "missing/file");
    assert_null(psc_file_new(".", 0666));
    assert_int_equal(errno, EISDIR);
}

static void write_whole(const char *path, const char *text)
{
    psc_file *file = begin(path, text);
    assert_ok(psc_file_commit(file));
    psc_file_free(file);
}

static psc_file *begin_with(const char *path, const char *text, struct psc_file_options options)
{
    options.mode = 0600;
    psc_file *file = psc_file_open(path, &options);
    assert_made(file);
    fputs(text, psc_file_stream(file));
    return file;
}

TEST(a_replaced_file_keeps_its_owner_and_mode)
{
    const uid_t owner = geteuid() == 0 ? 4242 : geteuid();
    write_file("shared", "old");
    assert_ok(chown("shared", owner, (gid_t)-1));
    assert_ok(chmod("shared", 0664));
    const mode_t mask = umask(077);
    write_whole("shared", "new");
    umask(mask);

    struct stat status;
    assert_ok(stat("shared", &status));
    assert_int_equal(status.st_mode & 0777, 0664);
    assert_int_equal(status.st_uid, owner);

    psc_file *secret = begin_with("shared", "stack", (struct psc_file_options){0});
    assert_ok(psc_file_commit(secret));
    psc_file_free(secret);
    assert_true(stat("shared", &status) == 0 && (status.st_mode & 0777) == 0600);
}

TEST(the_longest_name_and_a_dangling_link_work)
{
    char name[256] = "";
    memset(name, 'n', sizeof name - 1);
    write_whole(name, "first");
    write_whole(name, "second");
    assert_holds(name, "second");

    assert_ok(symlink("to-be", "dangling"));
    write_whole("dangling", "through");
    assert_holds("to-be", "through");
}

TEST(a_relative_path_means_what_it_meant)
{
    assert_ok(mkdir("elsewhere", 0700));
    psc_file *file = begin("here", "text");
    assert_ok(chdir("elsewhere"));
    assert_ok(psc_file_commit(file));
    assert_ok(chdir(".."));
    psc_file_free(file);
    assert_holds("here", "text");
}

TEST(a_kill_leaves_no_draft)
{
    const int probe = open(".", O_TMPFILE | O_RDWR, 0600);
    if (probe < 0)
        skip_because("this file system has no unnamed files");
    close(probe);
    if (fork() == 0) {
        fflush(psc_file_stream(psc_file_new("interrupted", 0666)));
        raise(SIGKILL);
    }
    wait(NULL);
    glob_t found;
    assert_int_equal(glob("interrupted*", 0, NULL, &found), GLOB_NOMATCH);
}

TEST(a_named_descriptor_is_written_where_it_stands)
{
    const int fd = open("log", O_WRONLY | O_CREAT, 0600);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    dprintf(fd, "before ");
    write_whole(path, "ours");
    dprintf(fd, " after");
    close(fd);
    assert_holds("log", "before ours after");
}

TEST(the_previous_file_can_stay_as_old)
{
    write_file("perf.data", "previous");
    psc_file *file = begin_with("perf.data", "latest", (struct psc_file_options){.keeps_old = true});
    assert_ok(psc_file_commit(file));
    psc_file_free(file);
    assert_holds("perf.data", "latest");
    assert_holds("perf.data.old", "previous");
}

static void assert_is_kept(psc_file *file, int error, const char *text)
{
    assert_fails(psc_file_commit(file), error, "it is kept as");
    char *path = strdup(psc_file_path(file));
    assert_contains(psc_last_error(), path);
    psc_file_free(file);
    assert_holds(path, text);
    unlink(path);
    free(path);
}

TEST(a_finished_file_that_cannot_be_put_in_place_is_kept)
{
    psc_file *file = begin("blocked", "an hour's samples");
    assert_ok(mkdir("blocked", 0700));
    assert_is_kept(file, EISDIR, "an hour's samples");

    assert_ok(mkdir("gone", 0700));
    file = begin("gone/file", "in a folder that went");
    assert_ok(rename("gone", "went"));
    assert_is_kept(file, ENOENT, "in a folder that went");
}

TEST(a_published_file_outlives_another_writer)
{
    psc_file *file = begin("contested", "ours");
    assert_ok(psc_file_publish(file));
    write_whole("contested", "theirs");
    assert_is_kept(file, EEXIST, "ours");
    assert_holds("contested", "theirs");
}

TEST(a_commit_as_new_replaces_nothing)
{
    write_file("taken", "theirs");
    psc_file *file = begin("taken", "ours");
    assert_fails(psc_file_commit_as_new(file, "taken"), EEXIST, "taken");
    assert_ok(psc_file_commit_as_new(file, "free"));
    psc_file_free(file);
    assert_holds("taken", "theirs");
    assert_holds("free", "ours");
}

TEST(a_pipe_neither_hangs_nor_raises_a_signal)
{
    const struct psc_file_options impatient = {.patience_ms = 20};
    assert_ok(mkfifo("fifo", 0600));
    assert_null(psc_file_open("fifo", &impatient));
    assert_contains(psc_last_error(), "nothing reads");

    const int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    psc_file *stalled = begin_with("fifo", "", impatient), *broken = begin_with("fifo", "x", impatient);
    fprintf(psc_file_stream(stalled), "%*d", 1 << 21, 0);
    assert_fails(psc_file_commit(stalled), ETIMEDOUT, "stopped reading");
    close(reader);
    assert_fails(psc_file_commit(broken), EPIPE, "fifo");
    psc_file_free(stalled);
    psc_file_free(broken);
}

TEST(a_forked_child_repeats_nothing)
{
    psc_file *file = begin_with("once", "buffered", (struct psc_file_options){0});
    if (fork() == 0) {
        psc_file_free(file);
        _exit(0);
    }
    wait(NULL);
    assert_ok(psc_file_commit(file));
    psc_file_free(file);
    assert_holds("once", "buffered");
}

TEST(a_descriptor_that_became_the_hosts_is_left_alone)
{
    psc_file *file = begin("ours", "our text");
    const int number = psc_file_descriptor(file), host = open("hosts", O_WRONLY | O_CREAT, 0600);
    assert_int_equal(dup2(host, number), number);
    assert_fails(psc_file_commit(file), EBADF, "closed a file descriptor");
    psc_file_free(file);
    assert_ok(close(number));
    close(host);
    assert_holds("hosts", "");
}

TEST(names_give_formats_and_take_placeholders)
{
    assert_int_equal(psc_format_of_path("a.b/results.JSON"), PSC_FORMAT_JSON);
    assert_int_equal(psc_format_of_path("a.csv/results"), PSC_FORMAT_DEFAULT);
    assert_int_equal(psc_format_of_path(NULL), PSC_FORMAT_DEFAULT);

    char expected[64];
    snprintf(expected, sizeof expected, "7-%d-%%.data", getpid());
    setenv("OMPI_COMM_WORLD_RANK", "7", 1);
    char *path = psc_path_expand("%r-%p-%%.data");
    assert_string_equal(path, expected);
    free(path);
    assert_null(psc_path_expand("100%"));
    assert_contains(psc_last_error(), "%%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_old_file_stays_until_the_commit),
        cmocka_unit_test(a_failed_write_destroys_nothing),
        cmocka_unit_test(a_link_and_a_private_mode_survive),
        cmocka_unit_test(a_device_is_written_and_not_replaced),
        cmocka_unit_test(an_impossible_path_fails_at_once),
        cmocka_unit_test(a_replaced_file_keeps_its_owner_and_mode),
        cmocka_unit_test(the_longest_name_and_a_dangling_link_work),
        cmocka_unit_test(a_relative_path_means_what_it_meant),
        cmocka_unit_test(a_kill_leaves_no_draft),
        cmocka_unit_test(a_named_descriptor_is_written_where_it_stands),
        cmocka_unit_test(the_previous_file_can_stay_as_old),
        cmocka_unit_test(a_finished_file_that_cannot_be_put_in_place_is_kept),
        cmocka_unit_test(a_published_file_outlives_another_writer),
        cmocka_unit_test(a_commit_as_new_replaces_nothing),
        cmocka_unit_test(a_pipe_neither_hangs_nor_raises_a_signal),
        cmocka_unit_test(a_forked_child_repeats_nothing),
        cmocka_unit_test(a_descriptor_that_became_the_hosts_is_left_alone),
        cmocka_unit_test(names_give_formats_and_take_placeholders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
