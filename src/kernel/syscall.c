#include "kernel/syscall.h"

#include "base/descriptor.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int psc_kernel_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags)
{
    if (group_fd >= 0 && !psc_descriptor_is_ours(group_fd))
        return -EBADF;
    return psc_descriptor_adopt((int)TEMP_FAILURE_RETRY(
        syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC)));
}

int psc_kernel_ioctl(int fd, unsigned long request, unsigned long argument)
{
    if (!psc_descriptor_is_ours(fd))
        return -EBADF;
    return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

/* The C library's read() is a cancellation point, sets errno, and costs a mispredicted return. */
static inline ssize_t read_directly(int fd, void *buffer, size_t size)
{
#if defined __x86_64__
    ssize_t result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "0"((long)SYS_read), "D"((long)fd), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
#else
    const ssize_t length = syscall(SYS_read, fd, buffer, size);
    return length < 0 ? -errno : length;
#endif
}

ssize_t psc_kernel_read(int fd, void *buffer, size_t size)
{
    if (fd < 0 || !psc_descriptor_may_read(fd))
        return -EBADF;
    const ssize_t length = read_directly(fd, buffer, size);
    if (__builtin_expect(length == (ssize_t)size, 1))
        return length;
    return psc_descriptor_is_ours(fd) ? length : -EBADF;
}

int psc_kernel_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    if (!psc_descriptor_is_ours(fd))
        return -EBADF;
    /* Writable, or the kernel would overwrite what has not been read yet. */
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    *page = memory;
    return 0;
}

void psc_kernel_unmap(struct perf_event_mmap_page *page, size_t size)
{
    munmap(page, size);
}

void psc_kernel_close(int fd)
{
    psc_descriptor_close(fd);
}
