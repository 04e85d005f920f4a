/* The lines of --log, one for each call as it ends. All foreign text in them is escaped.
 *
 *     0.001203 cat[4711] openat(AT_FDCWD, "notes", O_RDONLY) = 3</home/ann/notes> <8.21 us> */
#pragma once

#include "record/sources/trace/aggregator.h"

/* Start with the first two. */
struct call_log {
    const struct call_aggregator *aggregator;
    const struct trace_options *options;

    struct u64_map captures; /* by the start of their call */
    struct buffer lines;
};

void call_log_deinit(struct call_log *log);

void call_log_add_text(struct call_log *log, const struct text_event *event, struct slice text);
void call_log_add_call(struct call_log *log, const struct call_event *call);

/* Writes the lines so far. */
void call_log_flush(struct call_log *log);
