/* Exact totals for software events and tracepoints that are sampled by frequency.
 *
 * The period in such a sample is that of the interval which starts there, not of the one which ended
 * (perf_swevent_event() in kernel/events/core.c). And it overshoots: each copy of an event starts at 1, and within ten
 * samples can be at tens of thousands. The plain sum of periods thus holds events that never happened. So a sample is
 * given the period of the one before it, and what the kernel has counted beyond those goes to [unsampled]. */
#pragma once

#include "base/u64_map.h"
#include "base/vector.h"

/* One copy of an event. It serves one CPU, and the threads that trade it. */
struct event_stream {
    uint64_t event_id;      /* of the opened event that it descends from */
    int64_t ended, running; /* the sum of the periods that have ended, and the one that has not */
    int64_t time_ns;        /* of its last sample, for the caller to set */
    bool is_duplicate;      /* the same: another stream counts these events too */
    int64_t unsampled;      /* set by period_ledger_settle() */
};

/* All zeros is a start. */
struct period_ledger {
    VECTOR(struct event_stream) streams;
    struct u64_map place_by_id; /* an index plus 1 */
};

void period_ledger_deinit(struct period_ledger *ledger);

/* Takes every sample, wanted or not, and replaces `period` by the number of events that it stands for. The result is
 * valid until the next call. */
struct event_stream *period_ledger_add(struct period_ledger *ledger, uint64_t event_id, uint64_t stream_id,
                                       int64_t *period);

/* Shares the rest of each opened event's count among its streams, by the periods that they have running. */
void period_ledger_settle(struct period_ledger *ledger, int64_t (*read_count)(const void *context, uint64_t event_id),
                          const void *context);
