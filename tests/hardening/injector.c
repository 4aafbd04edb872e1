#include "injector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static atomic_long countdown, mappings;
static const char *_Atomic failed_call;

void inject_fault(long nth)
{
    failed_call = NULL;
    countdown = nth;
}

const char *end_fault(void)
{
    countdown = 0;
    return failed_call;
}

long open_mappings(void)
{
    return mappings;
}

static bool is_due(const char *call, int error)
{
    if (atomic_fetch_sub(&countdown, 1) != 1)
        return false;
    failed_call = call;
    errno = error;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names, and lists */

/* CMakeLists.txt wraps every name that follows WRAP( or __wrap_ in this file. */
#define WRAP(name, type, failure, error, parameters, arguments) \
    type __real_##name parameters; \
    type __wrap_##name parameters \
    { \
        return is_due(#name, error) ? failure : __real_##name arguments; \
    }

/* clang-format off */
WRAP(malloc, void *, NULL, ENOMEM, (size_t a), (a))
WRAP(calloc, void *, NULL, ENOMEM, (size_t a, size_t b), (a, b))
WRAP(realloc, void *, NULL, ENOMEM, (void *a, size_t b), (a, b))
WRAP(reallocarray, void *, NULL, ENOMEM, (void *a, size_t b, size_t c), (a, b, c))
WRAP(aligned_alloc, void *, NULL, ENOMEM, (size_t a, size_t b), (a, b))
WRAP(strdup, char *, NULL, ENOMEM, (const char *a), (a))
WRAP(strndup, char *, NULL, ENOMEM, (const char *a, size_t b), (a, b))
WRAP(vasprintf, int, -1, ENOMEM, (char **a, const char *b, va_list c), (a, b, c))
WRAP(realpath, char *, NULL, ENOMEM, (const char *a, char *b), (a, b))
WRAP(open_memstream, FILE *, NULL, ENOMEM, (char **a, size_t *b), (a, b))
WRAP(getcwd, char *, NULL, ENOMEM, (char *a, size_t b), (a, b))
WRAP(scandir, int, -1, ENOMEM, (const char *a, void *b, void *c, void *d), (a, b, c, d))
WRAP(setmntent, FILE *, NULL, EMFILE, (const char *a, const char *b), (a, b))
WRAP(mkostemp, int, -1, EMFILE, (char *a, int b), (a, b))
WRAP(fdopen, FILE *, NULL, ENOMEM, (int a, const char *b), (a, b))
WRAP(fopen, FILE *, NULL, EMFILE, (const char *a, const char *b), (a, b))
WRAP(opendir, DIR *, NULL, EMFILE, (const char *a), (a))
WRAP(open, int, -1, EMFILE, (const char *a, int b, mode_t c), (a, b, c))
WRAP(read, ssize_t, -1, EIO, (int a, void *b, size_t c), (a, b, c))
WRAP(pread, ssize_t, -1, EIO, (int a, void *b, size_t c, off_t d), (a, b, c, d))
WRAP(write, ssize_t, -1, ENOSPC, (int a, const void *b, size_t c), (a, b, c))
WRAP(pwrite, ssize_t, -1, ENOSPC, (int a, const void *b, size_t c, off_t d), (a, b, c, d))
WRAP(fwrite, size_t, 0, ENOSPC, (const void *a, size_t b, size_t c, FILE *d), (a, b, c, d))
WRAP(fflush, int, EOF, ENOSPC, (FILE *a), (a))
WRAP(stat, int, -1, EIO, (const char *a, struct stat *b), (a, b))
WRAP(fstatfs, int, -1, EIO, (int a, void *b), (a, b))
WRAP(fseeko, int, -1, EIO, (FILE *a, off_t b, int c), (a, b, c))
WRAP(ftello, off_t, -1, EIO, (FILE *a), (a))
WRAP(rename, int, -1, EIO, (const char *a, const char *b), (a, b))
WRAP(linkat, int, -1, EIO, (int a, const char *b, int c, const char *d, int e), (a, b, c, d, e))
WRAP(fopencookie, FILE *, NULL, ENOMEM, (void *a, const char *b, cookie_io_functions_t c), (a, b, c))
WRAP(ioctl, int, -1, EIO, (int a, unsigned long b, unsigned long c), (a, b, c))
WRAP(eventfd, int, -1, EMFILE, (unsigned a, int b), (a, b))
WRAP(epoll_create1, int, -1, EMFILE, (int a), (a))
WRAP(epoll_ctl, int, -1, ENOMEM, (int a, int b, int c, struct epoll_event *d), (a, b, c, d))
WRAP(epoll_wait, int, -1, EINTR, (int a, struct epoll_event *b, int c, int d), (a, b, c, d))
WRAP(poll, int, -1, ENOMEM, (void *a, unsigned long b, int c), (a, b, c))
WRAP(process_vm_readv, ssize_t, -1, ENOMEM, (int a, void *b, long c, void *d, long e, long f), (a, b, c, d, e, f))
WRAP(pthread_key_create, int, EAGAIN, EAGAIN, (pthread_key_t *a, void (*b)(void *)), (a, b))
WRAP(syscall, long, -1, ENOMEM, (long a, long b, long c, long d, long e, long f), (a, b, c, d, e, f))
WRAP(pthread_create, int, EAGAIN, EAGAIN, (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), (a, b, c, d))
/* clang-format on */

/* A descriptor whose identity cannot be checked is left open on purpose, so those checks never fail. */
int __real_fcntl(int fd, int command, long argument);
int __real_fstat(int fd, struct stat *status);

int __wrap_fcntl(int fd, int command, long argument)
{
    return command != F_GETSIG && is_due("fcntl", EMFILE) ? -1 : __real_fcntl(fd, command, argument);
}

int __wrap_fstat(int fd, struct stat *status)
{
    enum { BELOW_ANY_ADOPTED = 64 };
    return fd < BELOW_ANY_ADOPTED && is_due("fstat", EIO) ? -1 : __real_fstat(fd, status);
}

/* Like the real one, it closes the stream even when it fails. */
int __real_fclose(FILE *stream);

int __wrap_fclose(FILE *stream)
{
    const int result = __real_fclose(stream);
    return is_due("fclose", EIO) ? EOF : result;
}

void *__real_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *address, size_t size);

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *memory =
        is_due("mmap", ENOMEM) ? MAP_FAILED : __real_mmap(address, size, protection, flags, fd, offset);
    mappings += memory != MAP_FAILED;
    return memory;
}

int __wrap_munmap(void *address, size_t size)
{
    mappings--;
    return __real_munmap(address, size);
}

/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
