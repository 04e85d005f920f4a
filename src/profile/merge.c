#include "base/u64_map.h"
#include "profile/builder.h"

/* For each id of `from`, its id in `into`. */
struct merge {
    struct profile *into;
    const struct profile *from;
    u32_vector strings, modules, functions, symbols, locations, stacks, labels, threads, span_kinds;
    int64_t shift_ns;
    bool is_first;
};

static void merge_deinit(struct merge *merge)
{
    u32_vector *maps[] = {&merge->strings, &merge->modules, &merge->functions, &merge->symbols,   &merge->locations,
                          &merge->stacks,  &merge->labels,  &merge->threads,   &merge->span_kinds};
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++)
        vector_deinit(maps[i]);
}

#define MAP(table, id) (merge->table.items[id])

/* Sizes the table's map, and visits its ids from 1. */
#define for_each_id(id, table)                                                                                         \
    vector_resize(&merge->table, merge->from->table.count);                                                            \
    for (uint32_t id = 1; id < merge->from->table.count; id++)

static string_id map_string(struct merge *merge, string_id id)
{
    if (id && !MAP(strings, id))
        MAP(strings, id) = profile_intern(merge->into, profile_slice(merge->from, id));
    return MAP(strings, id);
}

static int64_t clamp_time(int64_t time_ns)
{
    return MAX(MIN(time_ns, PROFILE_MAX_TIME_NS), -PROFILE_MAX_TIME_NS);
}

static int64_t map_time(const struct merge *merge, int64_t time_ns)
{
    return clamp_time(clamp_time(time_ns) + merge->shift_ns);
}

static void merge_stacks(struct merge *merge)
{
    struct profile *into = merge->into;
    const struct profile *from = merge->from;
    for_each_id(id, modules)
    {
        const struct module *module = &from->modules.items[id];
        MAP(modules, id) = profile_intern_module(into, profile_slice(from, module->path),
                                                 profile_slice(from, module->build_id), module->kind);
    }
    for_each_id(id, functions)
    {
        struct function function = from->functions.items[id];
        function.module = MAP(modules, function.module);
        function.linkage_name = map_string(merge, function.linkage_name);
        function.name = map_string(merge, function.name);
        function.file = map_string(merge, function.file);
        MAP(functions, id) = profile_intern_function(into, function);
    }
    for_each_id(id, symbols)
    {
        struct symbol symbol = from->symbols.items[id];
        symbol.inlined_into = MAP(symbols, symbol.inlined_into);
        symbol.function = MAP(functions, symbol.function);
        symbol.file = map_string(merge, symbol.file);
        MAP(symbols, id) = profile_intern_symbol(into, symbol);
    }
    for_each_id(id, locations)
    {
        struct location location = from->locations.items[id];
        module_id module = MAP(modules, location.module);
        symbol_id symbol = MAP(symbols, location.symbol);
        location_id found = profile_intern_location(into, module, location.address, location.born_named ? symbol : 0);
        /* One path without a build ID may be two builds, so an address that is named otherwise stays apart. */
        if (!into->locations.items[found].symbol)
            into->locations.items[found].symbol = symbol;
        else if (symbol && into->locations.items[found].symbol != symbol)
            found = profile_intern_location(into, module, location.address, symbol);
        MAP(locations, id) = found;
    }
    for_each_id(id, stacks)
    {
        struct stack stack = from->stacks.items[id];
        MAP(stacks, id) = profile_intern_stack(into, MAP(stacks, stack.parent), MAP(locations, stack.location));
    }
}

/* Labels name threads, and threads have labels. So the lists that name no thread go first. */
static void merge_labels(struct merge *merge, bool threads_are_mapped)
{
    for_each_id(id, labels)
    {
        struct label label = merge->from->labels.items[id];
        bool waits = (label.rest && !MAP(labels, label.rest)) || (label.kind == LABEL_THREAD && !threads_are_mapped);
        if (MAP(labels, id) || waits)
            continue;
        label.rest = MAP(labels, label.rest);
        label.key = map_string(merge, label.key);
        if (label.kind == LABEL_TEXT)
            label.value = map_string(merge, (string_id)label.value);
        else if (label.kind == LABEL_STACK)
            label.value = MAP(stacks, label.value);
        else if (label.kind == LABEL_THREAD)
            label.value = MAP(threads, label.value);
        MAP(labels, id) = profile_intern_label(merge->into, label);
    }
}

/* `own`, and those of `inherited` whose keys it lacks. */
static labels_id inherit_labels(struct profile *profile, labels_id own, labels_id inherited)
{
    for (; inherited; inherited = profile->labels.items[inherited].rest) {
        struct label label = profile->labels.items[inherited];
        label.rest = own;
        if (!profile_find_label(profile, own, profile_text(profile, label.key)))
            own = profile_intern_label(profile, label);
    }
    return own;
}

/* Labels that are no longer true of the whole profile pass to the threads that it has so far. */
static void demote_run_labels(struct profile *profile)
{
    for (thread_id id = 1; id < profile->threads.count; id++) {
        struct thread thread = profile->threads.items[id];
        thread.labels = inherit_labels(profile, thread.labels, profile->run.labels);
        profile_update_thread(profile, id, thread);
    }
    id_index_deinit(&profile->index.threads);
    profile->run.labels = 0;
}

static void merge_threads(struct merge *merge)
{
    struct profile *into = merge->into;
    labels_id run_labels = MAP(labels, merge->from->run.labels);
    if (merge->is_first)
        into->run.labels = run_labels;
    else if (into->run.labels && into->run.labels != run_labels)
        demote_run_labels(into);
    for_each_id(id, threads)
    {
        struct thread thread = merge->from->threads.items[id];
        thread.name = map_string(merge, thread.name);
        thread.process_name = map_string(merge, thread.process_name);
        thread.labels = inherit_labels(into, MAP(labels, thread.labels), into->run.labels ? 0 : run_labels);
        thread.start_ns = thread.start_ns ? map_time(merge, thread.start_ns) : 0;
        thread.end_ns = thread.end_ns ? map_time(merge, thread.end_ns) : 0;
        /* Threads with a lifetime are distinct even where their ids were reused. */
        MAP(threads, id) = thread.start_ns ? profile_add_thread(into, thread) : profile_intern_thread(into, thread);
    }
}

static struct error *merge_metric(struct merge *merge, const struct metric *source)
{
    struct metric *target = profile_intern_metric(merge->into, profile_slice(merge->from, source->name),
                                                  profile_slice(merge->from, source->unit),
                                                  source->flags & ~(merge->is_first ? 0U : METRIC_DEFAULT));
    target->flags |= source->flags & (METRIC_CPU_TIME | METRIC_ESTIMATED | METRIC_TREE_ESTIMATED);
    if (!(source->flags & METRIC_TIMED) && source->row_count)
        metric_drop_times(target);
    TRY(metric_raise_scale(target, source->scale));
    int64_t factor = 1;
    for (uint32_t place = source->scale; place < target->scale; place++)
        factor *= 10;
    for (size_t at = 0; at < source->row_count; at++) {
        struct row row = metric_row(source, at);
        row.time_ns = map_time(merge, row.time_ns);
        row.thread = MAP(threads, row.thread);
        row.stack = MAP(stacks, row.stack);
        row.labels = MAP(labels, row.labels);
        if (__builtin_mul_overflow(row.value, factor, &row.value))
            return error_create(ERROR_BAD_INPUT, "the values add up to more than 63 bits can hold");
        TRY(target->flags & METRIC_TIMED ? metric_append(target, row) : metric_accumulate(target, row));
    }
    return NULL;
}

static void merge_activity(struct merge *merge)
{
    struct profile *into = merge->into;
    for_each_id(id, span_kinds)
    {
        struct span_kind kind = merge->from->span_kinds.items[id];
        kind.name = map_string(merge, kind.name);
        kind.file = map_string(merge, kind.file);
        MAP(span_kinds, id) = profile_intern_span_kind(into, kind);
    }
    vector_for_each (span, &merge->from->spans)
        vector_push(&into->spans, {map_time(merge, span->start_ns), span->duration_ns, MAP(span_kinds, span->kind),
                                   MAP(threads, span->thread), MAP(stacks, span->stack), MAP(labels, span->labels)});
    vector_for_each (each, &merge->from->call_sums) {
        struct call_sum sum = *each;
        sum.start_ns = map_time(merge, sum.start_ns);
        sum.kind = MAP(span_kinds, sum.kind);
        sum.thread = MAP(threads, sum.thread);
        sum.labels = MAP(labels, sum.labels);
        vector_push(&into->call_sums, sum);
    }
    vector_for_each (counter, &merge->from->counter_values)
        vector_push(&into->counter_values, {map_time(merge, counter->time_ns), counter->value,
                                            map_string(merge, counter->name), MAP(threads, counter->thread)});
    vector_for_each (marker, &merge->from->markers)
        vector_push(&into->markers, {map_time(merge, marker->time_ns), marker->kind, MAP(threads, marker->thread),
                                     map_string(merge, marker->text)});
}

static uint64_t code_key(const struct code *code)
{
    return hash_combine(hash_u64(code->module), code->address);
}

static uint64_t mark_key(const struct code_mark *mark)
{
    return hash_combine(hash_u64(pack_ids(1 + mark->kind, mark->module)), mark->address);
}

static uint64_t instruction_key(const struct instruction *instruction)
{
    return hash_combine(hash_u64(pack_ids(UINT32_MAX, instruction->module)), instruction->address);
}

static uint64_t source_key(const struct source *source)
{
    return hash_combine(hash_u64(pack_ids(UINT32_MAX - 1, source->path)), pack_ids(source->first_line, source->text));
}

static bool is_new(struct u64_map *seen, uint64_t key)
{
    return !u64_map_insert(seen, key)->value++;
}

/* Runs of one program carry the same code, which is kept once. */
static void merge_code(struct merge *merge)
{
    struct profile *into = merge->into;
    CLEANUP(u64_map_deinit) struct u64_map seen = {0};
    vector_for_each (code, &into->codes)
        is_new(&seen, code_key(code));
    vector_for_each (mark, &into->code_marks)
        is_new(&seen, mark_key(mark));
    vector_for_each (instruction, &into->instructions)
        is_new(&seen, instruction_key(instruction));
    vector_for_each (source, &into->sources)
        is_new(&seen, source_key(source));

    vector_for_each (each, &merge->from->codes) {
        struct code code = {MAP(modules, each->module), MAP(functions, each->function), each->address, 0};
        if (!is_new(&seen, code_key(&code)))
            continue;
        code.bytes = map_string(merge, each->bytes);
        vector_push(&into->codes, code);
    }
    vector_for_each (each, &merge->from->code_marks) {
        struct code_mark mark = *each;
        mark.module = MAP(modules, mark.module);
        mark.symbol = MAP(symbols, mark.symbol);
        mark.name = map_string(merge, mark.name);
        if (is_new(&seen, mark_key(&mark)))
            vector_push(&into->code_marks, mark);
    }
    vector_for_each (each, &merge->from->instructions) {
        struct instruction instruction = *each;
        instruction.module = MAP(modules, instruction.module);
        instruction.function = MAP(functions, instruction.function);
        instruction.symbol = MAP(symbols, instruction.symbol);
        instruction.text = map_string(merge, instruction.text);
        instruction.target_name = map_string(merge, instruction.target_name);
        if (is_new(&seen, instruction_key(&instruction)))
            vector_push(&into->instructions, instruction);
    }
    vector_for_each (each, &merge->from->sources) {
        struct source source = *each;
        source.path = map_string(merge, source.path);
        source.text = map_string(merge, source.text);
        if (is_new(&seen, source_key(&source)))
            vector_push(&into->sources, source);
    }
}

static void keep_first(struct merge *merge, string_id *into, string_id from)
{
    if (!*into)
        *into = map_string(merge, from);
}

static void align_clocks(struct merge *merge)
{
    const struct run *into = &merge->into->run, *from = &merge->from->run;
    if (merge->is_first || (!into->start_ns && !into->end_ns))
        return;
    merge->shift_ns = clamp_time(into->start_ns) - clamp_time(from->start_ns);
    if (into->start_unix_ns > 0 && from->start_unix_ns > 0)
        merge->shift_ns += clamp_time(from->start_unix_ns - into->start_unix_ns);
}

static void merge_run(struct merge *merge)
{
    struct run *into = &merge->into->run;
    const struct run *from = &merge->from->run;
    keep_first(merge, &into->title, from->title);
    keep_first(merge, &into->command, from->command);
    keep_first(merge, &into->origin, from->origin);
    keep_first(merge, &into->host, from->host);
    keep_first(merge, &into->kernel_release, from->kernel_release);
    keep_first(merge, &into->architecture, from->architecture);
    keep_first(merge, &into->writer, from->writer);
    if (from->start_ns || from->end_ns) {
        int64_t start = map_time(merge, from->start_ns), end = map_time(merge, from->end_ns);
        bool had_none = !into->start_ns && !into->end_ns;
        if (had_none || start < into->start_ns) {
            into->start_ns = start;
            into->start_unix_ns = from->start_unix_ns;
        }
        into->end_ns = had_none ? end : MAX(into->end_ns, end);
    }
    /* Runs may have had CPUs of their own, as bound ranks do. The sum can be too high, but never too low. */
    uint64_t usable = (uint64_t)run_usable_cpus(into) + run_usable_cpus(from);
    into->cpu_count = MAX(into->cpu_count, from->cpu_count);
    into->usable_cpu_count = merge->is_first ? from->usable_cpu_count : (uint32_t)MIN(usable, into->cpu_count);
    into->user_ns = clamp_time(into->user_ns + clamp_time(from->user_ns));
    into->system_ns = clamp_time(into->system_ns + clamp_time(from->system_ns));
    into->peak_memory_bytes = MAX(into->peak_memory_bytes, from->peak_memory_bytes);
    /* A failure is the ending worth telling. */
    if (merge->is_first || (!into->status && from->status)) {
        into->ending = from->ending;
        into->status = from->status;
    }
}

static void merge_quality(struct merge *merge)
{
    struct quality *into = &merge->into->quality;
    const struct quality *from = &merge->from->quality;
    keep_first(merge, &into->engine, from->engine);
    keep_first(merge, &into->event, from->event);
    into->rate_hz = merge->is_first || into->rate_hz == from->rate_hz ? from->rate_hz : 0;
    into->kernel_stacks = from->kernel_stacks && (merge->is_first || into->kernel_stacks);
    into->complete += from->complete;
    into->lost += from->lost;
    into->throttled += from->throttled;
    into->inferred += from->inferred;
    into->unnamed += from->unnamed;
    for (size_t reason = 0; reason < TRUNCATION_COUNT; reason++)
        into->truncated[reason] += from->truncated[reason];
    into->skipped_lines += from->skipped_lines;
    into->unfinished |= from->unfinished;
    vector_for_each (note, &merge->from->notes)
        profile_add_note(merge->into, note->kind, profile_text(merge->from, note->text),
                         profile_text(merge->from, note->advice));
}

struct error *profile_merge(struct profile *into, const struct profile *from)
{
    CLEANUP(merge_deinit) struct merge merge = {.into = into, .from = from};
    merge.is_first = !into->metrics.count && !into->spans.count && into->threads.count == 1;
    vector_resize(&merge.strings, from->strings.entries.count);
    align_clocks(&merge);
    merge_stacks(&merge);
    merge_labels(&merge, false);
    merge_threads(&merge);
    merge_labels(&merge, true);
    vector_for_each (metric, &from->metrics)
        if (!((*metric)->flags & METRIC_DERIVED))
            TRY(error_wrap(merge_metric(&merge, *metric), "metric %s", profile_text(from, (*metric)->name)));
    merge_activity(&merge);
    merge_code(&merge);
    merge_run(&merge);
    merge_quality(&merge);
    return NULL;
}

struct error *profile_compact(struct profile **profile)
{
    CLEANUP(profile_destroy_at) struct profile *whole = *profile;
    *profile = profile_create();
    return profile_merge(*profile, whole);
}

struct error *profile_remove_source(struct profile **profile)
{
    /* A file that was cut short may have the text without its entry. */
    if (!(*profile)->sources.count && !(*profile)->quality.unfinished)
        return NULL;
    (*profile)->sources.count = 0;
    return profile_compact(profile);
}
