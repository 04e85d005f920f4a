/* The inside of an assembler, shared by the reading of events (events.c) and the pairing of zones (assembler.c). */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"
#include "record/sources/zones/assembler.h"

struct open_zone {
    uint64_t id; /* its sear_zone */
    int64_t start_ns;
    span_kind_id kind; /* 0 once another thread has ended it */
    labels_id labels;
};

struct zone_stream {
    struct zone_assembler *assembler;
    thread_id thread;
    uint64_t id, last_zone;
    int64_t time_ns, frame_ns;     /* of the last event, and of the last frame's end or 0 */
    VECTOR(struct open_zone) open; /* in the order of their ids */
    size_t hollow_count;           /* of those that have ended */
};

/* A fault in the program's use of zones. */
struct zone_fault {
    uint64_t count;
    span_kind_id first;
};

struct zone_assembler {
    struct profile *profile;
    const struct zone_commons *commons;
    struct zone_clock *clock;
    span_kind_id *kind_of_site; /* both are made when first needed */
    string_id *counter_of_site;
    int64_t gap_ns;
    size_t text_size; /* of the distinct texts so far */

    struct u64_map streams; /* by id */
    struct u64_map strays;  /* by sear_zone: open zones that outlived their parent or their thread */
    VECTOR(struct distant_end {
        uint64_t id;
        int64_t time_ns;
        thread_id thread;
        uint32_t tries;
    })
    distant_ends;

    struct zone_fault overlapping, unended;
    uint64_t unmatched_ends, damaged;
    bool has_lost_names, has_lost_texts;
};

/* Any end but that of the stream's innermost zone. */
void zone_stream_end_out_of_turn(struct zone_stream *stream, uint64_t id, int64_t time_ns);

/* Bounds the memory of a stream whose zones never end. */
void zone_stream_limit_depth(struct zone_stream *stream);

enum { MAX_OPEN_ZONES = 1 << 20 };

static inline void zone_stream_drop_hollow(struct zone_stream *stream)
{
    for (; stream->open.count && !vector_last(&stream->open)->kind; stream->hollow_count--)
        stream->open.count--;
}

static inline void zone_assembler_add_span(struct zone_assembler *assembler, struct open_zone zone, thread_id thread,
                                           int64_t end_ns)
{
    vector_push(&assembler->profile->spans,
                (struct span){zone.start_ns, MAX(end_ns - zone.start_ns, 0), zone.kind, thread, 0, zone.labels});
}
