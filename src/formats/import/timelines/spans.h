/* Spans and markers of imported profiles. Times are within PROFILE_MAX_TIME_NS. */
#pragma once

#include "base/u64_map.h"
#include "profile/builder.h"

static inline void import_span(struct profile *profile, thread_id thread, string_id name, int64_t start_ns,
                               int64_t end_ns)
{
    span_kind_id kind = profile_intern_span_kind(profile, (struct span_kind){.name = name, .category = SPAN_ZONE});
    if (end_ns >= start_ns)
        vector_push(&profile->spans,
                    (struct span){start_ns, MIN(end_ns - start_ns, PROFILE_MAX_TIME_NS), kind, thread});
}

static inline void import_marker(struct profile *profile, thread_id thread, string_id text, int64_t time_ns)
{
    vector_push(&profile->markers, (struct marker){time_ns, MARKER_TEXT, thread, text});
}

/* Spans that a file gives as a start and a later end, paired by a key. Those of one key nest. */
struct open_spans {
    struct u64_map innermost; /* by key: 1 + its place in `starts` */
    VECTOR(struct open_span {
        int64_t start_ns;
        uint64_t outer;
    }) starts;
};

static inline void open_spans_deinit(struct open_spans *spans)
{
    u64_map_deinit(&spans->innermost);
    vector_deinit(&spans->starts);
}

static inline void open_spans_start(struct open_spans *spans, uint64_t key, int64_t start_ns)
{
    struct u64_entry *innermost = u64_map_insert(&spans->innermost, key);
    vector_push(&spans->starts, (struct open_span){start_ns, innermost->value});
    innermost->value = spans->starts.count;
}

/* False if no span of that key is open. */
static inline bool open_spans_end(struct open_spans *spans, uint64_t key, int64_t *start_ns)
{
    struct u64_entry *innermost = u64_map_find(&spans->innermost, key);
    if (!innermost)
        return false;
    struct open_span span = spans->starts.items[innermost->value - 1];
    *start_ns = span.start_ns;
    innermost->value = span.outer;
    if (!span.outer)
        u64_map_remove(&spans->innermost, key);
    return true;
}
