/* The rows of one metric on one thread, in order of time: what timeline formats call a thread or a profile. */
#pragma once

#include "formats/export/exporter.h"
#include "render/json/json.h"

struct track {
    const struct metric *metric;
    thread_id thread;
    const uint64_t *rows; /* their indexes in the metric */
    size_t row_count;
    int64_t total;
};

/* Start with `{.job = job}`. Tracks come by metric, and then by thread. */
struct track_reader {
    const struct export_job *job;
    size_t next_metric, next_row;
    u64_vector order;
};

/* False after the last. A track is valid until the next call. */
bool track_reader_next(struct track_reader *reader, struct track *track);
void track_reader_deinit(struct track_reader *reader);

/* A name to show: the thread's, and the metric's unless it is the default. The caller owns it. */
char *track_title(const struct export_job *job, const struct track *track);

/* Writes the member "sear", which other readers ignore. It holds what the format has no place for, such as the metric's
 * name, and import/timelines/track_origin.h reads it. */
void track_write_origin(struct json *json, const struct profile *profile, const struct metric *metric, thread_id id);

/* Nanoseconds since the run began, or 0 before it. */
int64_t export_time(const struct profile *profile, int64_t time_ns);

static inline int64_t export_span_end(const struct profile *profile, const struct span *span)
{
    int64_t start = export_time(profile, span->start_ns);
    return start + MIN(span->duration_ns, INT64_MAX - start);
}

static inline bool export_unit_is(const struct profile *profile, const struct metric *metric, const char *unit)
{
    return slice_is(profile_slice(profile, metric->unit), unit);
}
