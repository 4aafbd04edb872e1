/* Programs to be sampled through ptrace. Each checks that it behaves as it would alone. */
#include "spin.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, strerror(errno)); \
            _exit(99); \
        } \
    } while (0)

/* The differing returns keep the compiler from folding them into one. */
#define SPINNER(name, seconds) \
    __attribute__((noinline)) void *name(void *unused) /* NOLINT(bugprone-macro-parentheses): a function */ \
    { \
        (void)unused; \
        spin(seconds); \
        return #name; \
    }

SPINNER(sixty, 0.6)
SPINNER(thirty, 0.3)
SPINNER(ten, 0.1)
SPINNER(before_exec, 0.1)
SPINNER(after_exec, 0.1)
SPINNER(in_child, 0.1)
SPINNER(in_orphan, 0.1)

static int shares(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, sixty, NULL);
    pthread_create(&second, NULL, thirty, NULL);
    pthread_join(second, NULL);
    ten(NULL);
    return pthread_join(first, NULL);
}

static void *exec_from_a_thread(void *program)
{
    before_exec(NULL);
    execl(program, program, "after-exec", NULL);
    return NULL;
}

static void *run_forever(void *unused)
{
    for (;;) {
    }
    return unused;
}

static int family(char *program, const char *plugin)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        if (fork() == 0)
            _exit(!in_orphan(NULL));
        _exit(!in_child(NULL));
    }
    close(ends[1]);
    CHECK(read(ends[0], &(char){0}, 1) == 0);

    void (*in_plugin)(void);
    *(void **)&in_plugin = dlsym(dlopen(plugin, RTLD_NOW), "in_plugin");
    in_plugin();
    pthread_t thread;
    pthread_create(&thread, NULL, exec_from_a_thread, program);
    return pthread_join(thread, NULL);
}

/* Each exec kills threads that are waiting for their turn to be sampled. */
static int exec_among_threads(char *program, int left)
{
    char number[16];
    pthread_t thread;
    for (int i = 0; left && i < 3; i++)
        pthread_create(&thread, NULL, run_forever, NULL);
    spin(0.003);
    snprintf(number, sizeof number, "%d", left - 1);
    return left ? execl(program, program, "execs", number, NULL) : 0;
}

enum { BLOCK = 1 << 20, BLOCKS = 150 };
static unsigned char pattern[BLOCK], received[BLOCK];
static volatile sig_atomic_t signal_count;

static void count_signal(int number)
{
    signal_count += number > 0;
}

static void send_blocks(int fd, int is_socket)
{
    struct iovec halves[] = {{pattern, BLOCK / 4}, {pattern + BLOCK / 4, BLOCK - BLOCK / 4}};
    for (int i = 0; i < BLOCKS; i += 2) {
        CHECK((is_socket ? send(fd, pattern, BLOCK, 0) : write(fd, pattern, BLOCK)) == BLOCK);
        const struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
        CHECK((is_socket ? sendmsg(fd, &message, 0) : writev(fd, halves, 2)) == BLOCK);
    }
}

static void transfer(int is_socket)
{
    int ends[2], status;
    CHECK((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
    if (fork() == 0) {
        send_blocks(ends[1], is_socket);
        _exit(7);
    }
    close(ends[1]);
    for (int i = 0; i < BLOCKS; i++) {
        for (ssize_t done = 0, length; done < BLOCK; done += length) {
            length = is_socket ? recv(ends[0], received, BLOCK, MSG_WAITALL)
                               : read(ends[0], received + done, BLOCK - done);
            CHECK(is_socket ? length == BLOCK : length > 0);
        }
        CHECK(memcmp(pattern, received, BLOCK) == 0);
    }
    CHECK(read(ends[0], received, 1) == 0);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

static void wait_briefly(void)
{
    const int epoll = epoll_create1(0), zero = open("/dev/zero", O_RDONLY);
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 1500; i++) {
        const struct timespec moment = {.tv_nsec = 20000};
        CHECK(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
        CHECK(nanosleep(&moment, NULL) == 0);
        CHECK(i % 10 || epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) == 0);
        CHECK(read(zero, received, BLOCK) == BLOCK);
    }
}

static void take_signals(void)
{
    enum { SIGNALS = 50000 };
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    for (int i = 0; i < SIGNALS; i++)
        raise(SIGUSR1);
    CHECK(signal_count == SIGNALS);

    /* A real signal must still end a wait. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    ualarm(50000, 50000);
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR);
    ualarm(0, 0);
}

static void control_a_job(void)
{
    int status;
    const pid_t child = fork();
    if (child == 0)
        run_forever(NULL);
    for (int i = 0; i < 50; i++) {
        usleep(1500);
        kill(child, SIGSTOP);
        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        kill(child, SIGCONT);
        CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    }
    kill(child, SIGTERM);
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM);
}

static int behave(void)
{
    for (size_t i = 0; i < BLOCK; i++)
        pattern[i] = (unsigned char)(i % 251);
    transfer(0);
    transfer(1);
    wait_briefly();
    take_signals();
    control_a_job();
    return 42;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "shares") == 0)
        return shares();
    if (strcmp(argv[1], "family") == 0)
        return family(argv[0], argv[2]);
    if (strcmp(argv[1], "after-exec") == 0)
        return !after_exec(NULL);
    if (strcmp(argv[1], "execs") == 0)
        return exec_among_threads(argv[0], (int)strtol(argv[2], NULL, 10));
    if (strcmp(argv[1], "outlive") == 0) {
        spin(0.05);
        kill(getppid(), SIGKILL);
        spin(0.05);
        return puts("still running") < 0;
    }
    return behave();
}
