/* Counts the samples of perf script text. Each core has a counter of its own, and they share the reading of blocks. */
#include <inttypes.h>
#include <sched.h>

#include "base/thread.h"
#include "formats/import/perf_events.h"
#include "formats/import/perf_script/scanner.h"
#include "formats/text/scan.h"
#include "tools/collapse/inliner.h"
#include "tools/collapse/script_names.h"
#include "tools/collapse/sources.h"

/* Reading is serial, and feeds no more than this many. */
enum { MAX_COUNTERS = 4, SMALL_INPUT_BYTES = 128 << 10 };

/* What a distinct line becomes: a run of `frame_parts`. */
struct frame_names {
    uint32_t first, count;
    bool is_java;     /* it was made for a Java process, whose names are tidied further */
    bool is_inlined;  /* perf marked it so */
    bool is_expanded; /* by --inline */
};

struct counted_event {
    string_id name;       /* in the counts' names, without a hybrid core type */
    bool is_wanted;       /* by --event-filter, or for want of it */
    uint64_t samples;     /* that were counted under `name` */
    uint64_t first_block; /* that holds one of those */
};

struct script_counter {
    /* Which event is the file's first is known only at the end. So each stack starts with its event's name, or with ""
     * if it counts whatever the event. */
    _Alignas(64) struct stack_counts counts;
    VECTOR(struct counted_event) events; /* by `event_names` */

    const struct collapse_options *options;
    struct inliner *inliner; /* NULL without --inline */
    struct perf_scanner scanner;
    struct string_table event_names;
    VECTOR(struct frame_names) frames; /* by a line's memo, less 1 */
    u32_vector frame_parts;
    struct buffer text;

    struct perf_blocks *blocks; /* shared */
    pthread_t thread;
    bool has_thread;
};

/* Appends to `frame_parts` the id of each part of "NAME" or "NAME;NAME...". */
static void push_parts(struct script_counter *counter, struct slice names)
{
    struct string_table *table = &counter->counts.tree.names;
    for (const char *end; (end = memchr(names.data, ';', names.size));) {
        vector_push(&counter->frame_parts, string_table_intern(table, slice_between(names.data, end)));
        names = slice_between(end + 1, names.data + names.size);
    }
    vector_push(&counter->frame_parts, string_table_intern(table, names));
}

static uint32_t follow_parts(struct script_counter *counter, uint32_t node, size_t first, size_t count)
{
    for (size_t part = first; part < first + count; part++)
        node = name_tree_child(&counter->counts.tree, node, counter->frame_parts.items[part]);
    return node;
}

static const struct frame_names *name_frame(struct script_counter *counter, struct perf_line *line, bool is_java)
{
    struct slice text = perf_line_text(line), source = line->source ? perf_line_text(line->source) : SLICE("");
    struct frame_names names = {(uint32_t)counter->frame_parts.count, .is_java = is_java};
    names.is_inlined = slice_ends_with(text, " (inlined)") || slice_ends_with(source, " (inlined)");
    counter->text.size = 0;
    names.is_expanded = counter->inliner && inliner_append(counter->inliner, text, &counter->text);
    if (names.is_expanded || script_append_frame(&counter->text, counter->options, text, source, is_java))
        push_parts(counter, buffer_slice(&counter->text));
    names.count = (uint32_t)counter->frame_parts.count - names.first;

    /* A line has two slots, so that Java and other processes can share it. */
    if (!line->memo) {
        line->memo = (uint32_t)counter->frames.count + 1;
        vector_push(&counter->frames, names);
        vector_push(&counter->frames, names);
    }
    struct frame_names *slot = &counter->frames.items[line->memo - 1 + is_java];
    *slot = names;
    /* Most lines are one name. With that in the line itself, a frame touches no other memory. */
    if (names.count == 1 && !is_java && !counter->inliner)
        line->shortcut = *vector_last(&counter->frame_parts);
    return slot;
}

static bool share_address(const struct perf_line *a, const struct perf_line *b)
{
    struct slice a_text = perf_line_text(a), b_text = perf_line_text(b);
    return slice_equals(text_take_word(&a_text), text_take_word(&b_text));
}

static uint32_t follow_frames(struct script_counter *counter, uint32_t node, const struct perf_script_sample *sample,
                              bool is_java)
{
    bool is_expanded = false;
    for (size_t i = sample->frames.count; i--;) {
        struct perf_line *line = sample->frames.items[i];
        if (LIKELY(line->shortcut && !is_java)) {
            node = name_tree_child(&counter->counts.tree, node, line->shortcut);
            continue;
        }
        const struct frame_names *names = line->memo ? &counter->frames.items[line->memo - 1 + is_java] : NULL;
        if (UNLIKELY(!names || names->is_java != is_java))
            names = name_frame(counter, line, is_java);
        /* The calls that perf itself found inlined into an expanded frame are there already. */
        if (is_expanded && names->is_inlined && share_address(line, sample->frames.items[i + 1]))
            continue;
        is_expanded = names->is_expanded;
        node = follow_parts(counter, node, names->first, names->count);
    }
    return node;
}

/* The command may be several names too, or none. */
static uint32_t follow_root(struct script_counter *counter, uint32_t node, struct slice root)
{
    size_t first = counter->frame_parts.count;
    if (root.size)
        push_parts(counter, root);
    node = follow_parts(counter, node, first, counter->frame_parts.count - first);
    counter->frame_parts.count = first;
    return node;
}

static struct counted_event *find_event(struct script_counter *counter, struct slice written)
{
    string_id id = string_table_intern(&counter->event_names, written);
    if (id == counter->events.count) {
        counter->text.size = 0;
        perf_event_append_name(&counter->text, written);
        struct slice name = buffer_slice(&counter->text);
        const char *wanted = counter->options->event;
        vector_push(&counter->events, {string_table_intern(&counter->counts.tree.names, name),
                                       !wanted || slice_is(name, wanted) || slice_is(written, wanted)});
    }
    return &counter->events.items[id];
}

static struct error *count_sample(void *context, const struct perf_script_sample *sample)
{
    struct script_counter *counter = context;
    const struct perf_header *header = &sample->header;
    struct counted_event *event = find_event(counter, header->event);
    bool is_seen = script_sees_event(header), is_sorted = is_seen || counter->options->event;
    if (is_sorted && !event->samples++)
        event->first_block = counter->scanner.block_index;
    if (!event->is_wanted)
        return NULL;

    struct name_tree *tree = &counter->counts.tree;
    uint32_t top = name_tree_child(tree, 0, is_seen && !counter->options->event ? event->name : 0);
    counter->text.size = 0;
    script_append_root(&counter->text, counter->options, header);
    bool is_java = slice_starts_with(buffer_slice(&counter->text), "java");
    uint32_t node = follow_root(counter, top, buffer_slice(&counter->text));
    if (sample->is_cut)
        node = name_tree_child_named(tree, node, SLICE(FRAME_TRUNCATED));
    node = follow_frames(counter, node, sample, is_java);
    if (node == top)
        node = name_tree_child_named(tree, node, SLICE(FRAME_UNKNOWN));
    return stack_counts_add(&counter->counts, node, (struct decimal){is_seen && header->period ? header->period : 1});
}

static void forget_frames(void *context)
{
    struct script_counter *counter = context;
    counter->frames.count = 0;
    counter->frame_parts.count = 0;
}

/* The counter must not move. */
static void script_counter_init(struct script_counter *counter, const struct collapse_options *options,
                                struct inliner *inliner, struct perf_blocks *blocks)
{
    *counter = (struct script_counter){.options = options, .inliner = inliner, .blocks = blocks};
    counter->scanner = (struct perf_scanner){.on_sample = count_sample, .on_forget = forget_frames, .context = counter};
    stack_counts_init(&counter->counts);
    string_table_init(&counter->event_names);
    vector_push(&counter->events, {.is_wanted = true});
}

static void script_counter_deinit(struct script_counter *counter)
{
    stack_counts_deinit(&counter->counts);
    string_table_deinit(&counter->event_names);
    vector_deinit(&counter->events);
    vector_deinit(&counter->frames);
    vector_deinit(&counter->frame_parts);
    buffer_deinit(&counter->text);
}

struct script_counters {
    struct script_counter items[MAX_COUNTERS];
    size_t count;
};

static size_t count_threads(struct input *input)
{
    cpu_set_t cpus;
    if (input_peek(input, SMALL_INPUT_BYTES).size < SMALL_INPUT_BYTES || sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return 1;
    return (size_t)MIN(CPU_COUNT(&cpus), MAX_COUNTERS);
}

static void *work(void *context)
{
    struct script_counter *counter = context;
    perf_scanner_run(&counter->scanner, counter->blocks);
    return NULL;
}

/* A thread that cannot start leaves its share to the others. */
static void run_counters(struct script_counters *counters)
{
    struct script_counter *end = counters->items + counters->count;
    for (struct script_counter *counter = counters->items + 1; counter < end; counter++)
        counter->has_thread = thread_start(&counter->thread, "collapse", work, counter) == 0;
    work(&counters->items[0]);
    for (struct script_counter *counter = counters->items + 1; counter < end; counter++)
        if (counter->has_thread)
            pthread_join(counter->thread, NULL);
}

static const char *event_name(const struct script_counter *counter, const struct counted_event *event)
{
    return string_table_get(&counter->counts.tree.names, event->name).data;
}

static const char *find_first_event(const struct script_counters *counters)
{
    const char *name = NULL;
    uint64_t block = UINT64_MAX;
    vector_for_each (counter, counters) {
        vector_for_each (event, &counter->events) {
            if (event->name && event->samples && event->first_block < block) {
                name = event_name(counter, event);
                block = event->first_block;
            }
        }
    }
    return name;
}

static void warn_of_other_events(const struct collapse *collapse, const struct script_counters *counters,
                                 struct import *import)
{
    const char *asked = collapse->options->event;
    CLEANUP(string_table_deinit) struct string_table others;
    string_table_init(&others);
    uint64_t left_out = 0, counted = 0;
    vector_for_each (counter, counters) {
        vector_for_each (event, &counter->events) {
            const char *name = event_name(counter, event);
            if (!event->samples || !event->name || (asked ? event->is_wanted : !strcmp(name, collapse->first_event))) {
                counted += event->samples;
                continue;
            }
            string_table_intern(&others, slice_from_string(name));
            left_out += event->samples;
        }
    }
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (string_id id = 1; id < MIN(others.entries.count, 10); id++)
        buffer_printf(&names, "%s%s", id > 1 ? ", " : "", others.entries.items[id].data);
    if (left_out && !asked)
        import_warn(import, "counted only %s, and left out %" PRIu64 " sample%s of %s; --event-filter chooses",
                    collapse->first_event, left_out, left_out == 1 ? "" : "s", buffer_string(&names));
    else if (left_out && !counted)
        import_warn(import, "no sample is of the event %s; it has %s", asked, buffer_string(&names));
}

static struct error *gather(struct collapse *collapse, struct script_counters *counters, struct import *import,
                            bool *was_read)
{
    const char *first = collapse->first_event || collapse->options->event ? NULL : find_first_event(counters);
    if (first)
        collapse->first_event = memory_copy_string(first);
    vector_for_each (counter, counters) {
        struct stack_counts *counts = &counter->counts;
        *was_read |= counts->sums.count || counter->events.count > 1;
        TRY(stack_counts_merge_below(collapse->counts, counts, 0));
        string_id event = string_table_intern(&counts->tree.names, slice_from_string(collapse->first_event));
        if (event)
            TRY(stack_counts_merge_below(collapse->counts, counts, event));
    }
    warn_of_other_events(collapse, counters, import);
    return NULL;
}

struct error *collapse_script(struct collapse *collapse, struct import *import)
{
    const struct collapse_options *options = collapse->options;
    CLEANUP(inliner_deinit) struct inliner inliner;
    inliner_init(&inliner, import->options->debug_dirs, options->context);
    struct perf_blocks blocks;
    perf_blocks_init(&blocks, import);
    struct script_counters counters = {.count = count_threads(import->input)};
    for (size_t i = 0; i < counters.count; i++)
        script_counter_init(&counters.items[i], options, options->inlines ? &inliner : NULL, &blocks);
    run_counters(&counters);

    bool was_read = false;
    struct error *error = perf_blocks_finish(&blocks);
    if (!error)
        error = gather(collapse, &counters, import, &was_read);
    for (size_t i = 0; i < counters.count; i++)
        script_counter_deinit(&counters.items[i]);
    return import_end(import, error, was_read);
}
