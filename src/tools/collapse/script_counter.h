/* Counts the samples of perf script text. Each thread has a counter of its own; they share the reading of blocks. */
#pragma once

#include "formats/perf_script/scanner.h"
#include "tools/collapse/collapse.h"
#include "tools/collapse/inliner.h"

struct counted_event {
    string_id name;       /* in the counts' names, without a hybrid core type */
    bool is_wanted;       /* by --event-filter, or for want of it */
    uint64_t samples;     /* that were counted under `name` */
    uint64_t first_block; /* that holds one of those */
};

struct script_counter {
    /* Which event is the file's first is known only at the end. So each stack starts with its event's name, or with ""
     * if it counts whatever the event. */
    struct stack_counts counts;
    VECTOR(struct counted_event) events; /* by `event_names` */

    /* Private. */
    const struct collapse_options *options;
    struct inliner *inliner;
    struct perf_scanner scanner;
    struct string_table event_names;
    VECTOR(struct frame_names) frames; /* by a line's memo, less 1 */
    u32_vector frame_parts, stack;
    struct buffer text;
};

/* `inliner` is NULL without --inline. The counter must not move. */
void script_counter_init(struct script_counter *counter, const struct collapse_options *options,
                         struct inliner *inliner);
void script_counter_deinit(struct script_counter *counter);

void script_counter_run(struct script_counter *counter, struct perf_blocks *blocks);
