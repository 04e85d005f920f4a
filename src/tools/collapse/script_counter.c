#include "tools/collapse/script_counter.h"

#include "formats/perf_events.h"
#include "formats/text_scan.h"
#include "tools/collapse/script_names.h"

/* What a distinct line becomes: a run of `frame_parts`. */
struct frame_names {
    uint32_t first, count;
    bool is_java;     /* it was made for a Java process, whose names are tidied further */
    bool is_inlined;  /* perf marked it so */
    bool is_expanded; /* by --inline */
};

static const struct frame_names *name_frame(struct script_counter *counter, struct perf_line *line, bool is_java)
{
    struct slice text = perf_line_text(line), source = line->source ? perf_line_text(line->source) : SLICE("");
    struct frame_names names = {(uint32_t)counter->frame_parts.count, .is_java = is_java};
    names.is_inlined = slice_ends_with(text, " (inlined)") || slice_ends_with(source, " (inlined)");
    counter->text.size = 0;
    names.is_expanded = counter->inliner && inliner_append(counter->inliner, text, &counter->text);
    if (names.is_expanded || script_append_frame(&counter->text, counter->options, text, source, is_java))
        stack_counts_push_names(&counter->counts, buffer_slice(&counter->text), &counter->frame_parts);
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

static void push_frames(struct script_counter *counter, const struct perf_sample *sample, bool is_java)
{
    bool is_expanded = false;
    for (size_t i = sample->frames.count; i--;) {
        struct perf_line *line = sample->frames.items[i];
        if (LIKELY(line->shortcut && !is_java)) {
            vector_push(&counter->stack, line->shortcut);
            continue;
        }
        const struct frame_names *names = line->memo ? &counter->frames.items[line->memo - 1 + is_java] : NULL;
        if (UNLIKELY(!names || names->is_java != is_java))
            names = name_frame(counter, line, is_java);
        /* The calls that perf itself found inlined into an expanded frame are there already. */
        if (is_expanded && names->is_inlined && share_address(line, sample->frames.items[i + 1]))
            continue;
        is_expanded = names->is_expanded;
        for (uint32_t part = 0; part < names->count; part++)
            vector_push(&counter->stack, counter->frame_parts.items[names->first + part]);
    }
}

static struct counted_event *find_event(struct script_counter *counter, struct slice written)
{
    string_id id = string_table_intern(&counter->event_names, written);
    if (id == counter->events.count) {
        counter->text.size = 0;
        perf_event_append_name(&counter->text, written);
        struct slice name = buffer_slice(&counter->text);
        const char *wanted = counter->options->event;
        vector_push(&counter->events, {string_table_intern(&counter->counts.names, name),
                                       !wanted || slice_is(name, wanted) || slice_is(written, wanted)});
    }
    return &counter->events.items[id];
}

static struct error *count_sample(void *context, const struct perf_sample *sample)
{
    struct script_counter *counter = context;
    const struct perf_header *header = &sample->header;
    struct counted_event *event = find_event(counter, header->event);
    bool is_seen = script_sees_event(header), is_sorted = is_seen || counter->options->event;
    if (is_sorted && !event->samples++)
        event->first_block = counter->scanner.block_index;
    if (!event->is_wanted)
        return NULL;

    counter->stack.count = 0;
    vector_push(&counter->stack, is_seen && !counter->options->event ? event->name : 0);
    counter->text.size = 0;
    script_append_root(&counter->text, counter->options, header);
    bool is_java = slice_starts_with(buffer_slice(&counter->text), "java");
    if (counter->text.size)
        stack_counts_push_names(&counter->counts, buffer_slice(&counter->text), &counter->stack);
    if (sample->is_cut)
        stack_counts_push_names(&counter->counts, SLICE(FRAME_TRUNCATED), &counter->stack);
    push_frames(counter, sample, is_java);
    if (counter->stack.count == 1)
        stack_counts_push_names(&counter->counts, SLICE(FRAME_UNKNOWN), &counter->stack);
    return stack_counts_add(&counter->counts, &counter->stack,
                            (struct decimal){is_seen && header->period ? header->period : 1});
}

static void forget_frames(void *context)
{
    struct script_counter *counter = context;
    counter->frames.count = 0;
    counter->frame_parts.count = 0;
}

void script_counter_init(struct script_counter *counter, const struct collapse_options *options,
                         struct inliner *inliner)
{
    *counter = (struct script_counter){.options = options, .inliner = inliner};
    counter->scanner = (struct perf_scanner){.on_sample = count_sample, .on_forget = forget_frames, .context = counter};
    stack_counts_init(&counter->counts);
    string_table_init(&counter->event_names);
    vector_push(&counter->events, {.is_wanted = true});
}

void script_counter_deinit(struct script_counter *counter)
{
    stack_counts_deinit(&counter->counts);
    string_table_deinit(&counter->event_names);
    vector_deinit(&counter->events);
    vector_deinit(&counter->frames);
    vector_deinit(&counter->frame_parts);
    vector_deinit(&counter->stack);
    buffer_deinit(&counter->text);
}

void script_counter_run(struct script_counter *counter, struct perf_blocks *blocks)
{
    perf_scanner_run(&counter->scanner, blocks);
}
