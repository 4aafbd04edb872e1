#include "sample/settings.h"

#include "base/options.h"
#include "base/path.h"
#include "kernel/abi.h"
#include "metric/metric.h"
#include "perfdata/pack.h"
#include "recording/access.h"
#include "symbol/unwinder.h"

#include <string.h>
#include <time.h>

enum {
    DEFAULT_STACK_SIZE = 8192,
    MAX_STACK_SIZE = 65528,
    MAX_RING_PAGES = 1 << 18,
    MAX_WORD_SIZE = 32,
    FIRST_X86_VECTOR_REGISTER = 32,
};

#define X86_GENERAL_REGISTERS UINT64_C(0xff0fff) /* the kernel refuses ds, es, fs and gs */
#define ARM64_GENERAL_REGISTERS ((UINT64_C(1) << 33) - 1)

/* Under the names that perf gives them. */
static const struct branch_filter {
    const char *name;
    uint64_t bit;
} branch_filters[] = {
    {"any", PERF_SAMPLE_BRANCH_ANY},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
    {"call", PERF_SAMPLE_BRANCH_CALL},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
    {"cond", PERF_SAMPLE_BRANCH_COND},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
    {"priv", PSC_PERF_SAMPLE_BRANCH_PRIV_SAVE},
};

/* The filters that choose no kind of branch. */
#define BRANCH_QUALIFIERS \
    (PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES | \
     PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_HW_INDEX | PSC_PERF_SAMPLE_BRANCH_PRIV_SAVE)

typedef int word_fn(const char *word, psc_architecture architecture, uint64_t *mask);

static int add_branch_filter(const char *word, psc_architecture architecture, uint64_t *mask)
{
    (void)architecture;
    char known[PSC_COUNT_OF(branch_filters) * MAX_WORD_SIZE], *end = known;
    for (size_t i = 0; i < PSC_COUNT_OF(branch_filters); i++) {
        if (strcmp(word, branch_filters[i].name) == 0) {
            *mask |= branch_filters[i].bit;
            return 0;
        }
        end = stpcpy(stpcpy(end, i ? ", " : ""), branch_filters[i].name);
    }
    return psc_fail(EINVAL, "there is no branch filter '%s'; choose from %s", word, known);
}

/* A vector register has two numbers, for its halves. */
static int register_number(psc_architecture architecture, const char *word)
{
    char low_half[MAX_WORD_SIZE + sizeof "_low"];
    snprintf(low_half, sizeof low_half, "%s_low", word);
    const int number = psc_find_register(architecture, low_half);
    return number >= 0 ? number : psc_find_register(architecture, word);
}

static int add_register(const char *word, psc_architecture architecture, uint64_t *mask)
{
    const bool is_x86 = architecture == PSC_ARCHITECTURE_X86;
    const int number = register_number(architecture, word);
    if (number < 0)
        return psc_fail(EINVAL, "this machine has no register '%s'; its names are like %s", word,
                        is_x86 ? "ax, sp, ip and r8" : "x0, lr, sp and pc");
    if (is_x86 && number >= FIRST_X86_VECTOR_REGISTER)
        *mask |= UINT64_C(3) << (number & ~1);
    else if (is_x86 && !(X86_GENERAL_REGISTERS >> number & 1))
        return psc_fail(EINVAL, "the kernel does not sample the register '%s'; leave it out", word);
    else
        *mask |= UINT64_C(1) << number;
    return 0;
}

static int parse_words(const char *list, word_fn *add, psc_architecture architecture, uint64_t *mask)
{
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        char word[MAX_WORD_SIZE];
        const size_t length = strcspn(list, ", ");
        snprintf(word, sizeof word, "%.*s", (int)(length < sizeof word ? length : sizeof word - 1), list);
        const int error = add(word, architecture, mask);
        if (error)
            return error;
        list += length;
    }
    return 0;
}

static int read_registers(struct psc_sample_settings *settings, const char *list,
                          psc_architecture architecture, uint64_t *mask)
{
    const int error = list ? parse_words(list, add_register, architecture, mask) : 0;
    if (!*mask)
        *mask = settings->general_registers;
    return error;
}

static int read_lists(struct psc_sample_settings *settings, const psc_sampler_options *options,
                      const psc_host *host)
{
    const psc_architecture architecture = psc_architecture_named(psc_host_describe(host)->architecture);
    settings->general_registers = architecture == PSC_ARCHITECTURE_X86     ? X86_GENERAL_REGISTERS
                                  : architecture == PSC_ARCHITECTURE_ARM64 ? ARM64_GENERAL_REGISTERS
                                                                           : 0;
    int error = read_registers(settings, options->user_registers, architecture, &settings->user_registers);
    if (!error)
        error =
            read_registers(settings, options->kernel_registers, architecture, &settings->kernel_registers);
    if (!error && options->branch_filter)
        error =
            parse_words(options->branch_filter, add_branch_filter, architecture, &settings->branch_filter);
    if (!(settings->branch_filter & ~(uint64_t)BRANCH_QUALIFIERS))
        settings->branch_filter |= PERF_SAMPLE_BRANCH_ANY;
    return error;
}

/* Names are looked up now, so that a mistyped one fails where it was given. */
static int read_counters(struct psc_name_list *counters, const char *list, const psc_catalog *catalog)
{
    int error = psc_name_list_parse(counters, list);
    for (size_t i = 0; !error && i < counters->count; i++) {
        struct psc_event event;
        if (psc_catalog_has_metric(catalog, counters->items[i].name))
            continue;
        error = psc_event_resolve(catalog, counters->items[i].name, &event);
        if (!error)
            psc_event_release(&event);
    }
    return error;
}

static int check_options(const psc_sampler_options *options)
{
    if ((unsigned)options->clock > PSC_CLOCK_TAI)
        return psc_fail(EINVAL, "there is no clock %d; choose a PSC_CLOCK_* value", (int)options->clock);
    if (options->user_stack_size > MAX_STACK_SIZE)
        return psc_fail(EINVAL, "a sample cannot hold %u bytes of stack; ask for at most %d",
                        options->user_stack_size, MAX_STACK_SIZE);
    if (options->callchain_depth > UINT16_MAX)
        return psc_fail(EINVAL, "a callchain cannot be %u deep; ask for at most kernel.perf_event_max_stack",
                        options->callchain_depth);
    if (options->ring_pages > MAX_RING_PAGES)
        return psc_fail(EINVAL, "a ring cannot have %u pages; ask for at most %d", options->ring_pages,
                        MAX_RING_PAGES);
    if ((options->path != NULL) + (options->stream != NULL) + options->callback_only > 1)
        return psc_fail(EINVAL, "samples can go to one place; set one of path, stream and callback_only");
    if (options->path && !options->path[0])
        return psc_fail(EINVAL, "the path to record into is empty; name a file");
    if (options->callback_only && !options->callback)
        return psc_fail(EINVAL, "callback_only would throw every sample away; set a callback");
    if ((options->keep_old_file && !options->path) ||
        ((options->wait_for_reader || options->compression_level) && !options->path && !options->stream))
        return psc_fail(
            EINVAL,
            "keep_old_file needs a path, and wait_for_reader and compression_level a path or a stream");
    if (options->frame_pointer_callchain && options->exclude_user_callchain)
        return psc_fail(EINVAL,
                        "frame_pointer_callchain asks for what exclude_user_callchain leaves out; set one");
    if (options->compression_level > PSC_MAX_COMPRESSION_LEVEL)
        return psc_fail(EINVAL, "there is no compression level %d; choose from 1 to %d",
                        options->compression_level, PSC_MAX_COMPRESSION_LEVEL);
    return options->compression_level ? psc_packer_check() : 0;
}

static uint64_t implied_values(const psc_sampler_options *options)
{
    return (options->counters ? PSC_COUNTER : 0) | (options->user_registers ? PSC_USER_REGISTERS : 0) |
           (options->kernel_registers ? PSC_KERNEL_REGISTERS : 0) |
           (options->branch_filter ? PSC_BRANCH_STACK : 0) |
           (options->callchain_depth || options->frame_pointer_callchain ? PSC_CALLCHAIN : 0) |
           (options->user_stack_size ? PSC_USER_STACK : 0);
}

int psc_settings_read(struct psc_sample_settings *settings, const psc_sampler_options *given,
                      const psc_catalog *catalog)
{
    static const clockid_t clocks[] = {
        [PSC_CLOCK_DEFAULT] = CLOCK_MONOTONIC,           [PSC_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
        [PSC_CLOCK_MONOTONIC_RAW] = CLOCK_MONOTONIC_RAW, [PSC_CLOCK_REALTIME] = CLOCK_REALTIME,
        [PSC_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,           [PSC_CLOCK_TAI] = CLOCK_TAI,
    };
    psc_sampler_options options;
    *settings = (struct psc_sample_settings){0};

    int error = psc_options_read(&options, given);
    if (!error)
        error = check_options(&options);
    if (!error)
        error = read_lists(settings, &options, psc_catalog_host(catalog));
    if (!error && options.counters)
        error = read_counters(&settings->counters, options.counters, catalog);
    if (!error && options.path && !(options.path = psc_path_absolute(options.path)))
        error = psc_negative_errno();
    if (error) {
        psc_settings_release(settings);
        return error;
    }

    settings->implied_values = implied_values(&options);
    settings->clock = clocks[options.clock];
    options.counters = options.user_registers = options.kernel_registers = options.branch_filter = NULL;
    options.user_stack_size =
        options.user_stack_size ? (options.user_stack_size + 7) & ~7U : DEFAULT_STACK_SIZE;
    settings->options = options;
    return 0;
}

void psc_settings_release(struct psc_sample_settings *settings)
{
    free((void *)(uintptr_t)settings->options.path);
    psc_name_list_release(&settings->counters);
    *settings = (struct psc_sample_settings){0};
}

bool psc_settings_unwinds(const struct psc_sample_settings *settings, uint64_t values)
{
    return (values & (PSC_CALLCHAIN | PSC_USER_STACK)) == PSC_CALLCHAIN &&
           !settings->options.frame_pointer_callchain && !settings->options.exclude_user_callchain &&
           psc_can_unwind();
}
