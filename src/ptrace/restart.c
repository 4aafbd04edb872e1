#include "ptrace/restart.h"

#include "ptrace/procfs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

enum { ERESTARTSYS = 512, MEMORY_DEVICES = 1 /* the major number of /dev/zero and /dev/urandom */ };

/* The kernel itself cuts every transfer to about 2 GiB. */
enum { MAX_TRANSFER = INT_MAX & ~0xffff };

bool psc_handler_is_due(pid_t thread, int signal)
{
    struct psc_task_status status;
    const uint64_t arriving = signal ? UINT64_C(1) << (signal - 1) : 0;
    return !psc_read_status(thread, &status) || (status.pending_signals | arriving) & status.caught_signals;
}

/* For a call whose argument `at` is a buffer, and the next its size. */
static bool rest_of_buffer(struct psc_syscall *rest, size_t at)
{
    const uint64_t done = (uint64_t)rest->result;
    if (done >= rest->arguments[at + 1])
        return false;
    rest->arguments[at] += done;
    rest->arguments[at + 1] -= done;
    return true;
}

/* Makes `rest` a call `number` for the first piece of the vector that is not done. */
static bool rest_of_vector(pid_t thread, struct psc_syscall *rest, long number, uint64_t address,
                           size_t count)
{
    struct iovec pieces[IOV_MAX];
    const size_t size = (count < IOV_MAX ? count : IOV_MAX) * sizeof *pieces;
    count = psc_read_memory(thread, address, pieces, size) / sizeof *pieces;
    uint64_t done = (uint64_t)rest->result;
    for (size_t i = 0; i < count; done -= pieces[i++].iov_len) {
        if (done < pieces[i].iov_len) {
            *rest =
                (struct psc_syscall){.number = number,
                                     .arguments = {rest->arguments[0], (uintptr_t)pieces[i].iov_base + done,
                                                   pieces[i].iov_len - done, rest->arguments[2]}};
            return true;
        }
    }
    return false;
}

static bool rest_of_message(pid_t thread, struct psc_syscall *rest, long number)
{
    struct msghdr message;
    return psc_read_memory(thread, rest->arguments[1], &message, sizeof message) == sizeof message &&
           rest_of_vector(thread, rest, number, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

static bool stat_descriptor(pid_t thread, uint64_t fd, struct stat *status)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, (int)fd);
    return stat(path, status) == 0;
}

/* No signal cuts a write to a file short: that is a full disk, which the program must see. */
static bool is_stream(pid_t thread, uint64_t fd)
{
    struct stat status;
    return stat_descriptor(thread, fd, &status) && !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode);
}

static bool is_endless(pid_t thread, uint64_t fd)
{
    struct stat status;
    return stat_descriptor(thread, fd, &status) && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES;
}

/* Datagrams come one by one whatever the flags say, and the socket's protocol tells if it has them. */
static bool waits_for_all(pid_t thread, uint64_t fd, uint64_t flags)
{
    char path[48], protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, (int)fd);
    return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (strncmp(protocol, "TCP", 3) == 0 || strcmp(protocol, "UNIX-STREAM") == 0);
}

/* Turns a call that would have transferred everything into one for what is left. False if nothing is. */
static bool find_rest(pid_t thread, struct psc_syscall *rest)
{
    const uint64_t fd = rest->arguments[0];
    if (rest->result <= 0 || rest->result >= MAX_TRANSFER)
        return false;
    switch (rest->number) {
    case SYS_write:
        return rest_of_buffer(rest, 1) && is_stream(thread, fd);
    case SYS_writev:
        return rest_of_vector(thread, rest, SYS_write, rest->arguments[1], rest->arguments[2]) &&
               is_stream(thread, fd);
    case SYS_sendto:
        return rest_of_buffer(rest, 1);
    case SYS_sendmsg:
        return rest_of_message(thread, rest, SYS_sendto);
    case SYS_read:
        return rest_of_buffer(rest, 1) && is_endless(thread, fd);
    case SYS_recvfrom:
        return rest_of_buffer(rest, 1) && waits_for_all(thread, fd, rest->arguments[3]);
    case SYS_getrandom:
        return rest_of_buffer(rest, 0);
    default:
        return false;
    }
}

static bool go_on(pid_t thread, int signal, const struct psc_transfer *transfer)
{
    struct psc_syscall rest = transfer->call;
    if (!find_rest(thread, &rest) || psc_handler_is_due(thread, signal))
        return false;
    psc_ptrace_set_syscall(thread, &transfer->registers, &rest);
    return true;
}

bool psc_syscall_restart(pid_t thread, int signal, const struct psc_ptrace_registers *registers,
                         const struct psc_syscall *call, struct psc_transfer *transfer)
{
    /* close() has let go of its descriptor even when it fails. */
    if (call->result == -EINTR && call->number != SYS_close && !psc_handler_is_due(thread, signal))
        psc_ptrace_set_syscall(thread, registers, call);
    *transfer = (struct psc_transfer){*registers, *call};
    return go_on(thread, signal, transfer);
}

bool psc_transfer_advance(pid_t thread, struct psc_transfer *transfer, int64_t result)
{
    if (result > 0)
        transfer->call.result += result;
    /* A traced thread is woken even by the signals that it ignores. */
    return (result > 0 || result == -ERESTARTSYS || result == -EINTR) && go_on(thread, 0, transfer);
}

void psc_transfer_end(pid_t thread, const struct psc_transfer *transfer)
{
    psc_ptrace_set_result(thread, &transfer->registers, transfer->call.result);
}
