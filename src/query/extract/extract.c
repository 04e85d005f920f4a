/* The result is first drafted with the source's ids for strings, modules and threads, and those of the last two that
 * nothing uses are left blank. Merging the draft into an empty profile then drops them, and the unused text. */
#include "query/extract/extract.h"

#include <ctype.h>

#include "profile/builder.h"
#include "profile/wait.h"
#include "query/annotate/source_lines.h"
#include "query/names/short_name.h"
#include "query/numeric/arrays.h"
#include "query/select/rows.h"
#include "query/select/transforms.h"
#include "query/traced/calls.h"

/* What became of the things that have one name. */
enum name_fates { NAME_LEFT_OUT = 1 << 0, NAME_KEPT = 1 << 1 };

struct extraction {
    const struct query *query;
    const struct profile *from;
    struct profile *to;
    function_id *functions; /* these three map ids of `from`, as they are needed */
    stack_id *stacks;
    labels_id *labels;
    bool *used_threads;
    uint8_t *marks;          /* of the whole trie: enum node_mark */
    uint8_t *function_fates; /* by string; NULL unless the selection chooses among frames */
};

static bool chooses_frames(const struct selection *selection)
{
    return selection->modules.count || selection->transforms.count;
}

static function_id copy_function(struct extraction *draft, function_id id)
{
    if (id && !draft->functions[id]) {
        function_id listed = query_function_id(draft->query, id);
        struct function function = draft->from->functions.items[listed];
        function.name = profile_intern_string(draft->to, query_function_name(draft->query, listed));
        function.linkage_name = profile_intern_string(draft->to, query_function_linkage_name(draft->query, listed));
        draft->functions[id] = profile_intern_function(draft->to, function);
    }
    return draft->functions[id];
}

static symbol_id copy_link(struct extraction *draft, symbol_id id, symbol_id inlined_into)
{
    struct symbol symbol = draft->from->symbols.items[id];
    symbol.inlined_into = inlined_into;
    symbol.function = copy_function(draft, symbol.function);
    return profile_intern_symbol(draft->to, symbol);
}

static stack_id add_call(struct extraction *draft, stack_id caller, location_id source, symbol_id symbol)
{
    const struct location *location = &draft->from->locations.items[source];
    return profile_intern_stack(draft->to, caller,
                                profile_intern_location(draft->to, location->module, location->address, symbol));
}

/* Whether frame `at` is inlined in the one before it, and shares its location. An inner link has the higher id. */
static bool continues_location(const frame_vector *frames, size_t at, bool is_inverted)
{
    const struct query_frame *frame = frames->items + at;
    return at && at < frames->count && !is_inverted && frame->location == frame[-1].location &&
           frame->symbol > frame[-1].symbol;
}

/* Adds the frames from `at` on. `prefixes` has the stack after each frame that ends a location, and else 0. */
static stack_id add_frames(struct extraction *draft, const frame_vector *frames, size_t at, bool is_inverted,
                           u32_vector *prefixes)
{
    vector_resize(prefixes, frames->count);
    stack_id stack = at ? prefixes->items[at - 1] : 0;
    for (symbol_id symbol = 0; at < frames->count; at++) {
        symbol = copy_link(draft, frames->items[at].symbol, symbol);
        prefixes->items[at] = 0;
        if (continues_location(frames, at + 1, is_inverted))
            continue;
        stack = prefixes->items[at] = add_call(draft, stack, frames->items[at].location, symbol);
        symbol = 0;
    }
    return stack;
}

static bool is_stack_dropped(const struct extraction *draft, stack_id id)
{
    return draft->marks[draft->query->whole_trie->places[id]] & MARK_DROPPED;
}

/* The stack of a span or a label, without the frames that the selection hides. */
static stack_id copy_stack(struct extraction *draft, stack_id id)
{
    if (!id || draft->stacks[id])
        return draft->stacks[id];
    const struct query *query = draft->query;
    CLEANUP(vector_deinit) u32_vector shown = {0};
    for (uint32_t node = query->whole_trie->places[id]; node; node = query->whole_trie->parents[node])
        if (query->whole_trie->frames[node] && !(draft->marks[node] & MARK_HIDDEN))
            vector_push(&shown, query->whole_trie->frames[node]);
    CLEANUP(vector_deinit) frame_vector frames = {0};
    CLEANUP(vector_deinit) u32_vector prefixes = {0};
    while (shown.count)
        vector_push(&frames, query_describe_frame(query, vector_pop(&shown)));
    return draft->stacks[id] = add_frames(draft, &frames, 0, false, &prefixes);
}

static thread_id use_thread(struct extraction *draft, thread_id thread)
{
    draft->used_threads[thread] = true;
    return thread;
}

/* A stack in a label is that of a lock's holder. */
static stack_id copy_label_stack(struct extraction *draft, labels_id list, stack_id stack)
{
    thread_id holder = (thread_id)profile_label_value(draft->from, list, LABEL_HOLDER, LABEL_THREAD);
    if (query_keeps_thread(draft->query, holder) && !is_stack_dropped(draft, stack))
        return copy_stack(draft, stack);
    return profile_intern_stack(draft->to, 0, profile_intern_synthetic_frame(draft->to, NAME_NOT_SELECTED));
}

static labels_id copy_labels(struct extraction *draft, labels_id list)
{
    if (!list || draft->labels[list])
        return draft->labels[list];
    CLEANUP(vector_deinit) u32_vector links = {0};
    for (labels_id id = list; id; id = draft->from->labels.items[id].rest)
        vector_push(&links, id);
    labels_id copy = 0;
    while (links.count) {
        struct label label = draft->from->labels.items[vector_pop(&links)];
        label.rest = copy;
        if (label.kind == LABEL_THREAD)
            use_thread(draft, (thread_id)label.value);
        else if (label.kind == LABEL_STACK)
            label.value = copy_label_stack(draft, list, (stack_id)label.value);
        copy = profile_intern_label(draft->to, label);
    }
    return draft->labels[list] = copy;
}

/* The draft's stack for each of the query's. Neighbours share most frames, so each starts from the one before. */
static stack_id *reshape_stacks(struct extraction *draft, const struct query *query)
{
    const struct stack_trie *trie = query_shaped_trie(query);
    stack_id *stacks = memory_new_array(stack_id, trie->count);
    CLEANUP(vector_deinit) frame_vector frames = {0};
    CLEANUP(vector_deinit) frame_vector previous = {0};
    CLEANUP(vector_deinit) u32_vector prefixes = {0};
    for (uint32_t id = 1; id < trie->count; id++) {
        if (weight_is_zero(stack_trie_self(trie, id)))
            continue;
        query_stack_frames(query, id, &frames);
        size_t at = 0;
        while (at < MIN(frames.count, previous.count) && frames.items[at].location == previous.items[at].location &&
               frames.items[at].symbol == previous.items[at].symbol)
            at++;
        while (at && (!prefixes.items[at - 1] || continues_location(&frames, at, query->selection.invert)))
            at--;
        stacks[id] = add_frames(draft, &frames, at, query->selection.invert, &prefixes);
        frame_vector swapped = previous;
        previous = frames;
        frames = swapped;
    }
    return stacks;
}

static struct error *copy_metric(struct extraction *draft, const struct metric *source)
{
    struct selection selection = draft->query->selection;
    selection.metric = (char *)profile_text(draft->from, source->name);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(draft->query->engine, &selection, &query));
    struct metric *metric =
        profile_intern_metric(draft->to, profile_slice(draft->from, source->name),
                              profile_slice(draft->from, source->unit), source->flags & ~METRIC_DERIVED);
    TRY(metric_raise_scale(metric, source->scale));
    AUTO_FREE stack_id *stacks = reshape_stacks(draft, query);
    for (struct row_cursor row = {0}; query_next_row(query, &row);)
        TRY(metric_append(metric, (struct row){query_row_time(query, &row),
                                               use_thread(draft, selection.merge_threads ? 0 : row.thread),
                                               stacks[query_row_stack(query, &row)], row.value,
                                               metric_row_samples(row.metric, row.index),
                                               copy_labels(draft, metric_row_labels(row.metric, row.index))}));
    return NULL;
}

static struct error *copy_metrics(struct extraction *draft)
{
    const struct query *query = draft->query;
    for (size_t part = 0; query->selection.metric && part < query->metric->part_count; part++)
        TRY(copy_metric(draft, query->metric->parts[part]));
    vector_for_each (metric, &draft->from->metrics) {
        bool selectable = !(query->rows.by_time || query->selection.zone) || ((*metric)->flags & METRIC_TIMED);
        /* The spans that remain would not give the reshaped stacks of `zone` again. */
        bool is_reshaped =
            chooses_frames(&query->selection) && query_has_metric(query, profile_text(draft->from, (*metric)->name));
        bool comes_back = ((*metric)->flags & METRIC_DERIVED) && !is_reshaped;
        if (!query->selection.metric && selectable && !comes_back)
            TRY(copy_metric(draft, *metric));
    }
    return NULL;
}

static void note_fate(uint8_t *fates, uint32_t id, bool is_kept)
{
    fates[id] |= is_kept ? NAME_KEPT : NAME_LEFT_OUT;
}

/* Whether it keeps only what has some frame, and so nothing that has no stack. */
static bool asks_for_frames(const struct selection *selection)
{
    vector_for_each (transform, &selection->transforms)
        if (transform->kind == TRANSFORM_FOCUS_SUBTREE || transform->kind == TRANSFORM_FOCUS_CALL)
            return true;
    return selection->modules.count;
}

/* A function is kept if the selection leaves one of its calls. */
static void judge_functions(struct extraction *draft)
{
    const struct query *query = draft->query;
    AUTO_FREE uint8_t *calls = memory_new_array(uint8_t, draft->from->functions.count);
    for (uint32_t node = 1; node < query->whole_trie->count; node++)
        note_fate(calls, frame_symbol(query->frames, query->whole_trie->frames[node])->function,
                  !(draft->marks[node] & (MARK_HIDDEN | MARK_DROPPED)));
    for (function_id id = 1; id < draft->from->functions.count; id++)
        if (calls[id])
            note_fate(draft->function_fates, draft->from->functions.items[id].name, calls[id] & NAME_KEPT);
}

/* Zones and traced calls are frames too, so those without a stack go the way of the functions of their name. */
static bool keeps_stackless(const struct extraction *draft, string_id name)
{
    uint8_t fates = name && draft->function_fates ? draft->function_fates[name] : 0;
    return asks_for_frames(&draft->query->selection) ? fates & NAME_KEPT : !(fates & NAME_LEFT_OUT);
}

static bool keeps_kind(const struct extraction *draft, span_kind_id kind)
{
    return keeps_stackless(draft, draft->from->span_kinds.items[kind].name);
}

static span_kind_id copy_kind(struct extraction *draft, span_kind_id kind)
{
    return kind ? profile_intern_span_kind(draft->to, draft->from->span_kinds.items[kind]) : 0;
}

static bool keeps_moment(const struct extraction *draft, thread_id thread, int64_t time_ns)
{
    return keeps_stackless(draft, 0) && span_filter_keeps_moment(&draft->query->spans, thread, time_ns);
}

static void copy_activity(struct extraction *draft)
{
    const struct profile *from = draft->from;
    struct profile *to = draft->to;
    vector_for_each (span, &from->spans)
        if (span_filter_keeps(&draft->query->spans, span) &&
            (span->stack ? !is_stack_dropped(draft, span->stack) : keeps_kind(draft, span->kind)))
            vector_push(&to->spans, {span->start_ns, span->duration_ns, copy_kind(draft, span->kind),
                                     use_thread(draft, span->thread), copy_stack(draft, span->stack),
                                     copy_labels(draft, span->labels)});
    vector_for_each (each, &from->call_sums) {
        struct call_sum sum = *each;
        if (!query_keeps_call_sum(draft->query, &sum) || !keeps_kind(draft, sum.kind) ||
            !span_filter_reaches(&draft->query->spans, sum.thread, sum.kind, sum.start_ns, sum.duration_ns))
            continue;
        use_thread(draft, sum.thread);
        sum.kind = copy_kind(draft, sum.kind);
        sum.labels = copy_labels(draft, sum.labels);
        vector_push(&to->call_sums, sum);
    }
    vector_for_each (counter, &from->counter_values)
        if (keeps_moment(draft, counter->thread, counter->time_ns))
            vector_push(&to->counter_values,
                        {counter->time_ns, counter->value, counter->name, use_thread(draft, counter->thread)});
    vector_for_each (marker, &from->markers)
        if (keeps_moment(draft, marker->thread, marker->time_ns))
            vector_push(&to->markers, {marker->time_ns, marker->kind, use_thread(draft, marker->thread), marker->text});
}

/* A thread that is not selected, but that a label names, keeps its ids: locks and deadlocks tell threads apart. */
static void copy_threads(struct extraction *draft, uint8_t *fates)
{
    vector_resize(&draft->to->threads, draft->from->threads.count);
    for (thread_id id = 1; id < draft->from->threads.count; id++) {
        struct thread thread = draft->from->threads.items[id];
        bool is_kept = draft->used_threads[id] && query_keeps_thread(draft->query, id);
        note_fate(fates, thread.name, is_kept);
        note_fate(fates, thread.process_name, is_kept);
        if (is_kept)
            thread.labels = copy_labels(draft, thread.labels);
        else
            thread = (struct thread){thread.pid, thread.tid, profile_intern_string(draft->to, NAME_NOT_SELECTED)};
        if (draft->used_threads[id])
            draft->to->threads.items[id] = thread;
    }
}

static void blank_unused_modules(struct extraction *draft, uint8_t *fates)
{
    struct profile *to = draft->to;
    AUTO_FREE bool *used = memory_new_array(bool, to->modules.count);
    vector_for_each (location, &to->locations)
        used[location->module] = true;
    vector_for_each (function, &to->functions)
        used[function->module] = true;
    vector_for_each (code, &to->codes)
        used[code->module] = true;
    vector_for_each (instruction, &to->instructions)
        used[instruction->module] = true;
    for (module_id id = 1; id < draft->from->modules.count; id++) {
        note_fate(fates, to->modules.items[id].name, used[id]);
        if (!used[id])
            to->modules.items[id] = (struct module){0};
    }
}

static bool has_word(const char *text, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = text; size && (at = strstr(at, word)); at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[size]))
            return true;
    return false;
}

/* All but those about a thread, a process or a module that is left out. */
static void copy_notes(struct extraction *draft, const uint8_t *fates)
{
    const struct profile *from = draft->from;
    vector_for_each (note, &from->notes) {
        bool tells = false;
        for (string_id id = 1; id < from->strings.entries.count && !tells; id++)
            tells = fates[id] == NAME_LEFT_OUT && (has_word(profile_text(from, note->text), profile_text(from, id)) ||
                                                   has_word(profile_text(from, note->advice), profile_text(from, id)));
        if (!tells)
            vector_push(&draft->to->notes, *note);
    }
}

/* Code without a symbol must stay open to being named later. */
static void free_unnamed_locations(struct profile *profile)
{
    vector_for_each (location, &profile->locations) {
        function_id function = profile->symbols.items[location->symbol].function;
        if (location->address && profile_function_is_unnamed(profile, function))
            location->born_named = false;
    }
}

/* The embedded code and source. Nothing that is added names a function that is left out, or holds its lines. */

struct code_copy {
    struct profile *to;
    const struct profile *from;
    const function_id *functions; /* the id in `to` of each, or 0 for one that is left out */
    symbol_id *symbols;
    bool *is_name; /* by string: a function that stays has it as its short name */
};

/* An inlined call that is left out becomes the line that makes it. */
static void map_symbols(struct code_copy *copy)
{
    AUTO_FREE bool *is_cut = memory_new_array(bool, copy->from->symbols.count);
    for (symbol_id id = 1; id < copy->from->symbols.count; id++) {
        struct symbol symbol = copy->from->symbols.items[id];
        is_cut[id] = is_cut[symbol.inlined_into] || !copy->functions[symbol.function];
        symbol.inlined_into = copy->symbols[symbol.inlined_into];
        symbol.function = copy->functions[symbol.function];
        copy->symbols[id] = is_cut[id] ? symbol.inlined_into : profile_intern_symbol(copy->to, symbol);
    }
}

static void list_names(struct code_copy *copy)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    for (function_id id = 1; id < copy->to->functions.count; id++) {
        name.size = 0;
        short_name_append(&name, profile_slice(copy->to, copy->to->functions.items[id].name));
        string_id found;
        if (string_table_find(&copy->to->strings, buffer_slice(&name), &found))
            copy->is_name[found] = true;
    }
}

/* A call's target is "NAME" or "NAME+0xOFFSET". */
static string_id copy_target_name(const struct code_copy *copy, string_id id)
{
    struct slice name = profile_slice(copy->from, id);
    const char *offset = slice_find(name, "+0x");
    string_id found;
    bool is_known = string_table_find(&copy->to->strings, offset ? slice_between(name.data, offset) : name, &found);
    return is_known && copy->is_name[found] ? id : 0;
}

static int compare_codes(const void *left, const void *right)
{
    const struct code *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

static bool is_in_code(const struct profile *profile, module_id module, uint64_t address)
{
    const struct code wanted = {module, .address = address};
    size_t low = partition_point(at, 0, profile->codes.count, compare_codes(&profile->codes.items[at], &wanted) <= 0);
    const struct code *code = low ? &profile->codes.items[low - 1] : NULL;
    return code && code->module == module && address - code->address < profile_slice(profile, code->bytes).size;
}

static void copy_machine_code(const struct code_copy *copy)
{
    struct profile *to = copy->to;
    vector_for_each (code, &copy->from->codes)
        if (copy->functions[code->function])
            vector_push(&to->codes, {code->module, copy->functions[code->function], code->address, code->bytes});
    vector_sort(&to->codes, compare_codes);
    vector_for_each (each, &copy->from->instructions) {
        struct instruction instruction = *each;
        instruction.function = copy->functions[each->function];
        instruction.symbol = copy->symbols[each->symbol];
        instruction.target_name = copy_target_name(copy, each->target_name);
        if (instruction.function)
            vector_push(&to->instructions, instruction);
    }
    vector_for_each (each, &copy->from->code_marks) {
        struct code_mark mark = *each;
        mark.symbol = copy->symbols[each->symbol];
        mark.name = copy_target_name(copy, each->name);
        if (mark.kind == CODE_MARK_LINE ? is_in_code(to, mark.module, mark.address) : mark.name != 0)
            vector_push(&to->code_marks, mark);
    }
}

/* Each function's lines in the file that defines it, as far as the profile knows them. */
static struct line_range *find_extents(const struct profile *profile)
{
    struct line_range *extents = memory_new_array(struct line_range, profile->functions.count);
    vector_for_each (symbol, &profile->symbols) {
        const struct function *function = &profile->functions.items[symbol->function];
        struct line_range *extent = &extents[symbol->function];
        if (!symbol->line || symbol->file != function->file || symbol->line < function->line)
            continue;
        extent->first = function->line ?: MIN(extent->first ?: UINT32_MAX, symbol->line);
        extent->last = MAX(extent->last, symbol->line);
    }
    return extents;
}

/* Sets `owners`, for each line of the source, to the shortest function that stays and holds it. Then takes away the
 * lines of functions inside that one which are left out, such as a lambda. */
static void share_lines(const struct code_copy *copy, const struct line_range *extents, const struct source *source,
                        struct line_range *owners, size_t count)
{
    for (int stays = 1; stays >= 0; stays--)
        for (function_id id = 1; id < copy->from->functions.count; id++) {
            struct line_range own = extents[id];
            if (copy->from->functions.items[id].file != source->path || !own.first ||
                (copy->functions[id] != 0) != stays)
                continue;
            for (uint64_t line = MAX(own.first, source->first_line);
                 line <= own.last && line - source->first_line < count; line++) {
                struct line_range *owner = &owners[line - source->first_line];
                if (stays && (!owner->first || own.last - own.first < owner->last - owner->first))
                    *owner = own;
                else if (!stays && own.first > owner->first)
                    *owner = (struct line_range){0};
            }
        }
    vector_for_each (symbol, &copy->to->symbols)
        if (symbol->file == source->path && symbol->line - source->first_line < count)
            owners[symbol->line - source->first_line].first = symbol->line;
}

static void copy_source(const struct code_copy *copy, const struct line_range *extents, const struct source *source)
{
    struct slice text = profile_slice(copy->from, source->text);
    CLEANUP(vector_deinit) VECTOR(const char *) starts = {0};
    for (struct slice rest = text, line; rest.size && slice_split(&rest, '\n', &line);)
        vector_push(&starts, line.data);
    size_t count = starts.count;
    vector_push(&starts, text.data + text.size);
    AUTO_FREE struct line_range *owners = memory_new_array(struct line_range, count + 1);
    share_lines(copy, extents, source, owners, count);
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; owners[end].first;)
            end++;
        if (end == first)
            continue;
        struct source run = *source;
        run.first_line += (uint32_t)first;
        run.text = profile_intern(copy->to, slice_between(starts.items[first], starts.items[end]));
        vector_push(&copy->to->sources, run);
    }
}

static void copy_code(struct profile *to, const struct profile *from, const function_id *functions)
{
    if (!from->codes.count && !from->instructions.count && !from->sources.count)
        return;
    AUTO_FREE symbol_id *symbols = memory_new_array(symbol_id, from->symbols.count);
    AUTO_FREE bool *is_name = memory_new_array(bool, to->strings.entries.count);
    struct code_copy copy = {to, from, functions, symbols, is_name};
    map_symbols(&copy);
    list_names(&copy);
    copy_machine_code(&copy);
    AUTO_FREE struct line_range *extents = find_extents(from);
    vector_for_each (source, &from->sources)
        copy_source(&copy, extents, source);
}

static struct error *fill_draft(struct extraction *draft)
{
    const struct profile *from = draft->from;
    struct profile *to = draft->to;
    for (string_id id = 1; id < from->strings.entries.count; id++)
        string_table_append(&to->strings, profile_slice(from, id));
    for (module_id id = 1; id < from->modules.count; id++)
        vector_push(&to->modules, from->modules.items[id]);
    TRY(transforms_mark(draft->query, draft->marks));
    TRY(copy_metrics(draft));
    if (draft->function_fates)
        judge_functions(draft);
    copy_activity(draft);
    to->run = from->run;
    to->run.labels = copy_labels(draft, from->run.labels);
    to->quality = from->quality;

    AUTO_FREE uint8_t *fates = memory_new_array(uint8_t, from->strings.entries.count);
    copy_threads(draft, fates);
    copy_code(to, from, draft->functions);
    blank_unused_modules(draft, fates);
    copy_notes(draft, fates);
    free_unnamed_locations(to);
    return NULL;
}

struct error *query_extract(const struct query *query, struct profile **extracted)
{
    const struct profile *from = query->profile;
    CLEANUP(profile_destroy_at) struct profile *to = profile_create();
    AUTO_FREE function_id *functions = memory_new_array(function_id, from->functions.count);
    AUTO_FREE stack_id *stacks = memory_new_array(stack_id, from->stacks.count);
    AUTO_FREE labels_id *labels = memory_new_array(labels_id, from->labels.count);
    AUTO_FREE bool *threads = memory_new_array(bool, from->threads.count);
    AUTO_FREE uint8_t *marks = memory_new_array(uint8_t, query->whole_trie->count);
    AUTO_FREE uint8_t *fates =
        chooses_frames(&query->selection) ? memory_new_array(uint8_t, from->strings.entries.count) : NULL;
    struct error *error =
        fill_draft(&(struct extraction){query, from, to, functions, stacks, labels, threads, marks, fates});

    *extracted = profile_create();
    error = error ? error : profile_merge(*extracted, to);
    if (error)
        profile_destroy_at(extracted);
    else
        profile_finish(*extracted);
    return error;
}
