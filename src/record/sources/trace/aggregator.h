/* Turns the kernel's sums and the stacks that were taken into the profile's call sums, rows and spans.
 *
 * Each stack first gets its own call. What a period's exact sums have beyond those, for one thread and probe, is shared
 * among the stacks that were chosen at random, by their weights. So the metrics' totals are exact too. */
#pragma once

#include "record/sources/trace/file_names.h"
#include "record/sources/trace/program.h"

enum { MEASURE_COUNT, MEASURE_TIME, MEASURE_BYTES, MEASURES };

struct stacked_call {
    struct stack_detail detail;
    struct row row; /* without its value */
    uint64_t weight;
};

/* All zeros, and then call_aggregator_init(). */
struct call_aggregator {
    struct profile *profile;
    const struct probe_set *probes;
    unsigned binned_argument;
    struct file_names_by_id files;
    u32_vector threads;                  /* by serial */
    VECTOR(struct stacked_call) stacked; /* of periods that have not been added */
    struct metric *metrics[MEASURES];
    struct probe_ids {
        span_kind_id kind;
        labels_id labels;
        location_id leaf; /* a frame for what has no code of its own on the stack */
    } ids[PROBE_COUNT];
};

void call_aggregator_init(struct call_aggregator *aggregator, const struct recording *recording,
                          const struct probe_set *probes);
void call_aggregator_deinit(struct call_aggregator *aggregator);

void call_aggregator_add_thread(struct call_aggregator *aggregator, uint32_t serial, thread_id thread);

/* 0 if it is not known. */
thread_id call_aggregator_thread(const struct call_aggregator *aggregator, uint32_t serial);

void call_aggregator_add_stack(struct call_aggregator *aggregator, const struct ring_sample *origin,
                               struct tracked_stack found);
void call_aggregator_add_span(struct call_aggregator *aggregator, const struct call_event *call);

/* Once every event up to its end has been handled. */
void call_aggregator_add_period(struct call_aggregator *aggregator, const struct period *period);
