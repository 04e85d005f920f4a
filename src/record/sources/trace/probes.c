#include "record/sources/trace/probes.h"

#include <unistd.h>

#include "base/file.h"
#include "profile/builder.h"
#include "query/names/candidates.h"
#include "record/sources/trace/exits.h"
#include "record/sources/trace/syscalls.h"

enum { MAX_KALLSYMS_BYTES = 1 << 28 };

typedef struct error *item_adder(struct probe_set *set, const struct recording *recording, struct slice item);

/* `*added` is NULL if it is there already. */
static struct error *add_other(struct probe_set *set, enum probe_type type, struct slice name, struct probe **added)
{
    *added = NULL;
    struct probe *others = set->probes + PROBE_FIRST_OTHER;
    for (size_t i = 0; i < set->other_count; i++)
        if (others[i].type == type && slice_is(name, others[i].name))
            return NULL;
    if (set->other_count == PROBE_MAX_OTHERS)
        return error_create(ERROR_USAGE, "too much to trace: at most %d functions and tracepoints", PROBE_MAX_OTHERS);
    *added = &others[set->other_count++];
    **added = (struct probe){type, memory_copy_text(name.data, name.size), {PROBE_IS_ON}};
    set->has_type[type] = true;
    return NULL;
}

static struct error *add_syscalls(struct probe_set *set, UNUSED const struct recording *recording, struct slice pattern)
{
    bool wanted[PROBE_FIRST_OTHER] = {0};
    TRY(syscall_select(pattern, wanted));
    for (unsigned number = 0; number < PROBE_FIRST_OTHER; number++) {
        struct probe *probe = &set->probes[number];
        if (!wanted[number] || probe->name)
            continue;
        probe->name =
            syscall_name(number) ? memory_copy_string(syscall_name(number)) : string_printf("syscall_%u", number);
        probe->rule = syscall_rule(number);
        probe->rule.flags |= PROBE_IS_ON;
    }
    set->has_type[PROBE_SYSCALL] = true;
    return NULL;
}

static struct error *add_tracepoint(struct probe_set *set, struct tracepoint *tracepoint, unsigned binned_field)
{
    struct probe *probe;
    TRY(add_other(set, PROBE_TRACEPOINT, slice_from_string(tracepoint->name), &probe));
    if (!probe)
        return NULL;
    probe->tracepoint = *tracepoint;
    *tracepoint = (struct tracepoint){0};
    return tracepoint_make_rule(&probe->tracepoint, binned_field, &probe->rule);
}

static struct error *add_tracepoints(struct probe_set *set, const struct recording *recording, struct slice pattern)
{
    CLEANUP(vector_deinit) tracepoint_list found = {0};
    struct error *error = tracepoints_find(pattern, &found);
    vector_for_each (tracepoint, &found) {
        error = error ? error : add_tracepoint(set, tracepoint, recording->options->trace->binned_argument);
        tracepoint_deinit(tracepoint);
    }
    return error;
}

struct error *kernel_function_explain(const char *name, struct error *refusal)
{
    CLEANUP(buffer_deinit) struct buffer listing = {0};
    error_destroy(file_read("/proc/kallsyms", MAX_KALLSYMS_BYTES, &listing));
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(name));
    for (struct slice rest = buffer_slice(&listing), line, address, type, symbol; slice_split(&rest, '\n', &line);) {
        if (!slice_split(&line, ' ', &address) || !slice_split(&line, ' ', &type) || !slice_split(&line, '\t', &symbol))
            continue;
        if (slice_is(symbol, name))
            return error_advise(refusal,
                                "The kernel forbids probes in some functions, and on a name that several have.");
        if ((slice_is(type, "t") || slice_is(type, "T")) &&
            slice_find(symbol, (char[]){name[0], name[0] ? name[1] : 0, 0}))
            candidates_offer(&candidates, symbol);
    }
    error_destroy(refusal);
    return candidates_advise(&candidates,
                             error_create(ERROR_FAILED, "this kernel has no function %s, or has inlined it", name),
                             "It has:", "The nearest are:");
}

static struct error *add_kernel_function(struct probe_set *set, UNUSED const struct recording *recording,
                                         struct slice name)
{
    if (access("/sys/bus/event_source/devices/kprobe", F_OK) != 0)
        return error_advise(error_create(ERROR_UNSUPPORTED, "--kernel-function needs kprobes, which this kernel lacks"),
                            "It takes a kernel built with CONFIG_KPROBES and CONFIG_KPROBE_EVENTS.\n"
                            "`sear COMMAND` samples the kernel's functions without them.");
    struct probe *probe;
    return add_other(set, PROBE_KERNEL_FUNCTION, name, &probe);
}

/* An instruction has one site, whatever its roles. */
static struct error *add_site(struct probe_set *set, const struct traced_function *function, uint64_t address,
                              struct probe_site site)
{
    site.binary = function->binary;
    if (!elf_image_offset_of_address(site.binary->image, address, &site.offset))
        return error_create(ERROR_BAD_INPUT, "cannot trace %s: its code is not in %s", function->name,
                            site.binary->path);
    vector_for_each (known, &set->sites) {
        if (known->binary == site.binary && known->offset == site.offset) {
            known->probe = site.enters ? site.probe : known->probe;
            known->enters |= site.enters;
            known->leaves |= site.leaves;
            return NULL;
        }
    }
    vector_push(&set->sites, site);
    return NULL;
}

static struct error *add_function(struct probe_set *set, struct profile *profile,
                                  const struct traced_function *function)
{
    struct probe *probe;
    TRY(add_other(set, PROBE_FUNCTION, slice_from_string(function->name), &probe));
    if (!probe)
        return NULL;
    const struct named_function *named =
        named_frame_outermost(symbolizer_resolve(function->binary->symbolizer, function->entries.items[0].start))
            ->function;
    probe->file = named->file;
    probe->line = named->line;
    uint16_t number = (uint16_t)(probe - set->probes);
    vector_for_each (entry, &function->entries)
        TRY(add_site(set, function, entry->start, (struct probe_site){.probe = number, .enters = true}));

    struct function_exits exits = {0};
    struct error *error = function_exits_find(function, &exits);
    vector_for_each (address, &exits.addresses)
        error = error ? error : add_site(set, function, *address, (struct probe_site){.probe = number, .leaves = true});
    vector_deinit(&exits.addresses);
    if (exits.jumps_away) {
        AUTO_FREE char *text = string_printf(
            "%s may end by jumping into a library or through a pointer. Such a call is timed up to the jump.",
            function->name);
        profile_add_note(profile, NOTE_INFO, text, NULL);
    }
    return error;
}

static struct error *add_functions(struct probe_set *set, const struct recording *recording)
{
    const struct record_options *options = recording->options;
    if (access("/sys/bus/event_source/devices/uprobe", F_OK) != 0)
        return error_advise(error_create(ERROR_UNSUPPORTED, "--function needs uprobes, which this kernel lacks"),
                            "It takes a kernel built with CONFIG_UPROBE_EVENTS. Zones need none: see <sear/sear.h>.");
    set->debug_search.folders = options->debug_folders;
    binaries_add_target(&set->binaries, recording, &set->debug_search);
    CLEANUP(vector_deinit) function_list found = {0};
    struct error *error = NULL;
    vector_for_each (typed, &options->trace->functions)
        error = error ? error : functions_find(&set->binaries, &set->debug_search, *typed, &found);
    vector_for_each (function, &found) {
        error = error ? error : add_function(set, recording->profile, function);
        traced_function_deinit(function);
    }
    return error;
}

static struct error *add_lists(struct probe_set *set, const struct recording *recording, const string_vector *lists,
                               item_adder *add)
{
    vector_for_each (list, lists) {
        struct slice rest = slice_from_string(*list), item = rest;
        do {
            slice_split(&rest, ',', &item);
            TRY(add(set, recording, item));
        } while (rest.size);
    }
    return NULL;
}

struct error *probe_set_init(struct probe_set *set, const struct recording *recording)
{
    const struct trace_options *options = recording->options->trace;
    TRY(add_lists(set, recording, &options->syscalls, add_syscalls));
    TRY(add_lists(set, recording, &options->tracepoints, add_tracepoints));
    TRY(add_lists(set, recording, &options->kernel_functions, add_kernel_function));
    if (options->functions.count)
        TRY(add_functions(set, recording));
    return set->other_count || options->syscalls.count ? NULL : add_syscalls(set, recording, SLICE("all"));
}

void probe_set_deinit(struct probe_set *set)
{
    for (struct probe *probe = set->probes; probe < set->probes + PROBE_COUNT; probe++) {
        memory_free(probe->name);
        tracepoint_deinit(&probe->tracepoint);
    }
    vector_deinit(&set->sites);
    binaries_deinit(&set->binaries);
}
