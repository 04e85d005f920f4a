/* Which events a recording samples, with the attributes that this kernel grants to us. Each attribute that can be done
 * without is tried by itself, so that one refusal costs only that. */
#pragma once

#include "linux/perf_event/events.h"
#include "record/core/source.h"

/* How a sample starts. A kernel call chain may follow; then come the registers, and the stack. */
struct sample_prefix {
    struct perf_event_header header;
    uint64_t id, address;
    uint32_t pid, tid;
    uint64_t time_ns, stream_id, period;
};

enum { MAX_SAMPLED_EVENTS = 16 };

struct sampled_events {
    event_list events;  /* those that the user named, then cpu-clock unless a clock is among them */
    size_t named_count; /* each of these has a metric of its name */
    size_t cpu_index;   /* of the event that gives CPU time */
    int64_t rate_hz;    /* at most the kernel's limit */
    bool kernel_mode, build_ids;
};

/* Whether or not it fails, call sampled_events_deinit(). */
struct error *sampled_events_choose(struct sampled_events *chosen, const struct recording *recording) MUST_CHECK;
void sampled_events_deinit(struct sampled_events *chosen);

/* Once the recording has ended: warns of hardware events that some CPUs lack, or that gave no sample. */
void sampled_events_note_gaps(const struct sampled_events *chosen, const struct recording *recording,
                              const struct sample_meaning *meanings);
