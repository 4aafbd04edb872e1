#include "symbol/demangle.h"

#include "base/alloc.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

/* libiberty keeps its parse on the stack, and so refuses longer names unless it is told that there is room.
 */
enum {
    MAX_SHORT_SIZE = DEMANGLE_RECURSION_LIMIT / 2,
    MAX_MANGLED_SIZE = 256 * 1024,
    STACK_PER_CHARACTER = 1024
};
enum { MIN_NAME_LIMIT = 16 * 1024, MAX_GROWTH = 64 };

struct demangling {
    const char *name;
    char *text;
    size_t size, limit;
    bool is_done, is_on_own_stack;
    jmp_buf when_full;
    ucontext_t caller, callee;
};

/* Back references let a short name expand exponentially, and the demanglers cannot be told to stop. */
static void append(const char *piece, size_t size, void *context)
{
    struct demangling *job = context;
    if (size > job->limit - job->size) {
        if (job->is_on_own_stack)
            setcontext(&job->caller);
        longjmp(job->when_full, 1);
    }
    memcpy(job->text + job->size, piece, size);
    job->size += size;
}

/* The callback forms, because the others end the process when memory runs out. */
static void demangle(struct demangling *job)
{
    /* Rust's older names are valid C++ too, so Rust goes first. */
    job->is_done = rust_demangle_callback(job->name, DMGL_NO_OPTS, append, job);
    if (job->is_done)
        return;
    job->size = 0;
    const int options = job->is_on_own_stack ? DMGL_NO_RECURSE_LIMIT : DMGL_NO_OPTS;
    job->is_done = cplus_demangle_v3_callback(job->name, options, append, job);
}

static _Thread_local struct demangling *long_job;

static void demangle_long_job(void)
{
    demangle(long_job);
}

static void switch_stacks(struct demangling *job)
{
    getcontext(&job->caller); /* returns once more when the job ends */
    if (job->is_on_own_stack)
        return;
    job->is_on_own_stack = true;
    setcontext(&job->callee);
}

static int demangle_long(struct demangling *job, size_t length)
{
    const size_t size = length * STACK_PER_CHARACTER;
    void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return psc_fail_memory();
    getcontext(&job->callee);
    job->callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    job->callee.uc_link = &job->caller;
    makecontext(&job->callee, demangle_long_job, 0);
    long_job = job;
    switch_stacks(job);
    munmap(stack, size);
    return 0;
}

static int run(struct demangling *job, size_t length)
{
    if (length > MAX_SHORT_SIZE)
        return demangle_long(job, length);
    if (setjmp(job->when_full) == 0)
        demangle(job);
    return 0;
}

char *psc_demangle(const char *name)
{
    const bool is_mangled = strncmp(name, "_Z", 2) == 0 || strncmp(name, "_R", 2) == 0;
    const char *version = *name ? strchr(name + 1, '@') : NULL;
    const size_t length = version ? (size_t)(version - name) : strlen(name);
    char *plain = psc_strndup(name, length);
    if (!plain || !is_mangled || length > MAX_MANGLED_SIZE)
        return plain;

    const size_t limit = MIN_NAME_LIMIT + MAX_GROWTH * length;
    struct demangling *job = malloc(sizeof *job + limit);
    char *result = NULL;
    if (job) {
        *job = (struct demangling){.name = plain, .text = (char *)(job + 1), .limit = limit};
        if (run(job, length) == 0)
            result = job->is_done ? psc_strndup(job->text, job->size) : psc_strdup(plain);
    } else {
        psc_set_error(ENOMEM, "out of memory");
    }
    free(job);
    free(plain);
    return result;
}
