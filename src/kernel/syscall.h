/*
 * Every request to the perf subsystem. Tests link a scripted kernel in place of syscall.c, so
 * nothing else may be defined there. The calls return a negative errno and set no message.
 * The descriptors are held as base/descriptor.h says: -EBADF means that the host closed one, and -EMFILE
 * that our share of them is spent.
 */
#ifndef PSC_KERNEL_SYSCALL_H
#define PSC_KERNEL_SYSCALL_H

#include "kernel/abi.h"

#include <stddef.h>
#include <sys/types.h>

/* Returns a close-on-exec descriptor. */
int psc_kernel_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags);
int psc_kernel_ioctl(int fd, unsigned long request, unsigned long argument);
ssize_t psc_kernel_read(int fd, void *buffer, size_t size);

/* Maps the control page and the ring behind it, `size` bytes in all. */
int psc_kernel_map(int fd, size_t size, struct perf_event_mmap_page **page);
void psc_kernel_unmap(struct perf_event_mmap_page *page, size_t size);
void psc_kernel_close(int fd);

#endif
