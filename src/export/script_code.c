/* The fields of `perf script` that name code: the instruction or its stack, a data address, and branches. */
#include "export/script.h"

#include "profile/profile.h"

#include <inttypes.h>

/* An address as it is printed, and its site. */
struct location {
    uint64_t address;
    int64_t site;       /* or a lack of resources */
    unsigned past_call; /* 1 for a return address, whose site is the byte before */
};

static const struct psc_site *describe(struct psc_script *script, int64_t site)
{
    if (site < 0)
        errno = (int)-site;
    if (site < 0 || psc_resolver_describe(script->resolver, (uint32_t)site) < 0)
        return NULL;
    return &script->resolver->sites.items[site];
}

static bool is_unmapped(const struct psc_script *script, const struct psc_site *site)
{
    const struct psc_resolver *resolver = script->resolver;
    return site->module == resolver->unknown || site->module == resolver->unknown_kernel;
}

/* "/lib/modules/6.1/nf-nat.ko.xz" is "[nf_nat]", as perf calls a module without a build id. */
static void write_loadable(struct psc_text *text, const char *path)
{
    char name[NAME_MAX];
    path = psc_short_path(path);
    psc_snprintf(name, sizeof name, "[%.*s]", (int)strcspn(path, "."), path);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    psc_plain_string(text, name);
}

static void write_module(struct psc_script *script, const struct psc_site *site)
{
    const struct psc_module *module = site->module;
    psc_text_char(script->text, '(');
    if (is_unmapped(script, site))
        psc_text_string(script->text, "[unknown]");
    else if (module->kind == PSC_MODULE_KERNEL)
        psc_text_string(script->text, "[kernel.kallsyms]");
    else if (module->kind == PSC_MODULE_LOADABLE && *module->path == '/' && !module->build_id.size)
        write_loadable(script->text, module->path);
    else if (module->kind == PSC_MODULE_ANONYMOUS)
        psc_text_printf(script->text, "/tmp/perf-%d.map", module->identity.process);
    else
        psc_plain_string(script->text, module->path);
    psc_text_char(script->text, ')');
}

static void write_symbol(struct psc_text *text, const psc_frame *frame, bool with_offset, unsigned past_call)
{
    psc_plain_string(text, frame->function ? frame->function : "[unknown]");
    if (frame->function && with_offset) {
        psc_text_char(text, '+');
        psc_text_hex(text, frame->function_offset + past_call);
    }
}

/* The fields sym, symoff and dso. */
static void write_names(struct psc_script *script, const struct psc_site *site, const psc_frame *frame,
                        unsigned past_call)
{
    if (script->fields & SCRIPT_SYM) {
        psc_text_char(script->text, ' ');
        write_symbol(script->text, frame, script->fields & SCRIPT_SYMOFF, past_call);
    }
    if (script->fields & SCRIPT_DSO && !frame->is_inlined) {
        psc_text_char(script->text, ' ');
        write_module(script, site);
    }
}

static void write_source_line(struct psc_script *script, const struct psc_site *site, const psc_frame *frame)
{
    if (!(script->fields & SCRIPT_SRCLINE) || is_unmapped(script, site))
        return;
    if (site->module->kind == PSC_MODULE_KERNEL) {
        psc_text_printf(script->text, "\n  [kernel.kallsyms][%" PRIx64 "]", site->offset);
        return;
    }
    const char *file = frame->file ? frame->file : "??";
    psc_text_string(script->text, "\n  ");
    psc_plain_string(script->text, script->options.full_source_paths ? file : psc_short_path(file));
    psc_text_char(script->text, ':');
    psc_text_decimal(script->text, frame->line);
}

/* As "%16lx", which would take a third of the time. */
static void write_wide_hex(struct psc_text *text, uint64_t value)
{
    char digits[PSC_NUMBER_SIZE];
    const size_t length = (size_t)(psc_put_hex(digits, value) - digits) - strlen("0x");
    psc_text_repeat(text, ' ', 16 - length);
    psc_text_bytes(text, digits + strlen("0x"), length);
}

/* In a stack, perf gives the code of a file by its offset there. */
static int write_frames(struct psc_script *script, struct location location)
{
    const struct psc_site *site = describe(script, location.site);
    if (!site)
        return psc_negative_errno();
    const bool is_relative = psc_module_has_binary(site->module) || !location.address;
    for (const psc_frame *frame = site->frames; frame < site->frames + site->frame_count; frame++) {
        psc_text_char(script->text, '\t');
        write_wide_hex(script->text, is_relative ? site->offset + location.past_call : location.address);
        write_names(script, site, frame, location.past_call);
        write_source_line(script, site, frame);
        psc_text_string(script->text, frame->is_inlined ? " (inlined)\n" : "\n");
    }
    return 0;
}

static struct location locate_entry(struct psc_script *script, const psc_sample *sample, size_t index)
{
    const psc_callchain *chain = sample->callchain;
    const bool is_kernel = index < chain->kernel_count;
    const pid_t process = sample->mode >= PSC_MODE_HYPERVISOR ? 0
                          : is_kernel                         ? PSC_KERNEL_PROCESS
                                                              : sample->process_id;
    const uint64_t address = chain->addresses[index];
    const unsigned past_call =
        address && index && index != chain->kernel_count && (is_kernel || !chain->has_call_sites);
    const struct psc_space *space = psc_spaces_find(&script->resolver->spaces, process);
    return (struct location){address, psc_resolver_site_in(script->resolver, space, address - past_call),
                             past_call};
}

/* The user part of a stack that was copied, in at most `room` frames. */
static int write_unwound(struct psc_script *script, const psc_sample *sample, size_t room)
{
    struct psc_resolver *resolver = script->resolver;
    int error = psc_resolver_stack(resolver, sample);
    for (size_t i = 0; !error && room && i < resolver->stack.count; i++) {
        const uint32_t site = resolver->stack.items[i];
        if (psc_module_is_kernel(resolver->sites.items[site].module))
            continue;
        error = write_frames(script, (struct location){i ? 0 : sample->logical_instruction_pointer, site, 0});
        room--;
    }
    return error;
}

static int write_stack(struct psc_script *script, const psc_sample *sample)
{
    const psc_callchain *chain = sample->callchain;
    const bool is_copied = sample->user_stack && sample->user_registers && !(chain && chain->has_call_sites);
    const size_t room = script->options.max_stack ? script->options.max_stack : SIZE_MAX;
    const size_t count = !chain ? 0 : is_copied ? chain->kernel_count : chain->count;
    psc_text_char(script->text, '\n');
    size_t i = 0;
    for (; i < count && i < room; i++) {
        const int error = write_frames(script, locate_entry(script, sample, i));
        if (error)
            return error;
    }
    return is_copied ? write_unwound(script, sample, room - i) : 0;
}

int psc_script_write_ip(struct psc_script *script, const psc_sample *sample)
{
    const int64_t index = psc_resolver_sampled_site(script->resolver, sample); /* it also sets the time */
    if (script->fields & SCRIPT_CALLCHAIN)
        return index < 0 ? (int)index : write_stack(script, sample);
    psc_text_char(script->text, ' ');
    write_wide_hex(script->text, sample->logical_instruction_pointer);
    if (!(script->fields & (SCRIPT_SYM | SCRIPT_DSO | SCRIPT_SRCLINE)))
        return 0;
    const struct psc_site *site = describe(script, index);
    if (!site)
        return psc_negative_errno();
    write_names(script, site, &site->frames[site->frame_count - 1], 0);
    write_source_line(script, site, site->frames);
    return 0;
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

int psc_script_write_address(struct psc_script *script, const psc_sample *sample)
{
    const uint64_t address = sample->logical_memory_address;
    write_wide_hex(script->text, address);
    if (!(script->fields & (SCRIPT_SYM | SCRIPT_DSO)) ||
        !is_page_fault(psc_recording_attr(script->recording, sample->event_index)))
        return 0;
    const struct psc_site *site =
        describe(script, psc_resolver_site(script->resolver, sample->process_id, address));
    if (!site)
        return psc_negative_errno();
    write_names(script, site, &site->frames[site->frame_count - 1], 0);
    return 0;
}

static int write_branch_end(struct psc_script *script, pid_t process, uint64_t address)
{
    const bool is_named = !(script->fields & SCRIPT_BRSTACK);
    if (!is_named)
        psc_text_hex(script->text, address);
    if (is_named || script->fields & SCRIPT_DSO) {
        const struct psc_site *site = describe(script, psc_resolver_site(script->resolver, process, address));
        if (!site)
            return psc_negative_errno();
        if (is_named)
            write_symbol(script->text, &site->frames[site->frame_count - 1], true, 0);
        if (script->fields & SCRIPT_DSO)
            write_module(script, site);
    }
    psc_text_char(script->text, '/');
    return 0;
}

static const char *branch_type_name(uint8_t type)
{
    static const char *const names[] = {"",         "COND",       "UNCOND",     "IND",       "CALL",
                                        "IND_CALL", "RET",        "SYSCALL",    "SYSRET",    "COND_CALL",
                                        "COND_RET", "ERET",       "IRQ",        "SERROR",    "NO_TX",
                                        "",         "FAULT_ALGN", "FAULT_DATA", "FAULT_INST"};
    return type < PSC_COUNT_OF(names) ? names[type] : "";
}

int psc_script_write_branches(struct psc_script *script, const psc_sample *sample)
{
    for (size_t i = 0; sample->branch_stack && i < sample->branch_stack->count; i++) {
        const psc_branch *branch = sample->branch_stack->branches[i];
        psc_text_repeat(script->text, ' ', (script->fields & SCRIPT_BRSTACK) != 0);
        if (write_branch_end(script, sample->process_id, branch->from) < 0 ||
            write_branch_end(script, sample->process_id, branch->to) < 0)
            return psc_negative_errno();
        psc_text_printf(script->text, "%c/%c/%c/%" PRId32 "/%s ",
                        branch->is_mispredicted.yes  ? 'M'
                        : branch->is_mispredicted.no ? 'P'
                                                     : '-',
                        branch->is_in_transaction.yes ? 'X' : '-',
                        branch->is_transaction_abort.yes ? 'A' : '-', branch->cycles > 0 ? branch->cycles : 0,
                        branch_type_name(branch->type));
    }
    return 0;
}
