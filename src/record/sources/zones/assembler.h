/* Makes spans, counters and markers of the events that libsear writes: see runtime/zones/layout.h. It trusts none of
 * them, nor the shared table of names. */
#pragma once

#include "profile/profile.h"
#include "record/sources/zones/clock.h"
#include "runtime/zones/layout.h"

struct zone_assembler;

/* `globals` and `clock` must outlast it. */
struct zone_assembler *zone_assembler_create(struct profile *profile, const struct zone_globals *globals,
                                             struct zone_clock *clock);
void zone_assembler_destroy(struct zone_assembler *assembler);

/* One thread's events, in order. */
struct zone_stream;

struct zone_stream *zone_stream_open(struct zone_assembler *assembler, uint64_t id, thread_id thread);

/* Whole events, written before `ticks`. */
void zone_stream_read(struct zone_stream *stream, const uint64_t *words, size_t count, uint64_t ticks);

/* Its thread ended before `time_ns`. */
void zone_stream_close(struct zone_stream *stream, int64_t time_ns);

/* What never reached the assembler. */
struct zone_losses {
    uint64_t dropped, dropped_ends, damaged;
};

/* No frame reaches back past a gap: a pause, or dropped events. */
void zone_assembler_note_gap(struct zone_assembler *assembler, int64_t time_ns);
void zone_stream_note_gap(struct zone_stream *stream);

/* Call it after each delivery: pairs the zones that ended on another thread. */
void zone_assembler_pair_remote_ends(struct zone_assembler *assembler);

/* Ends the zones that are still open, and adds a note on each thing that went wrong. */
void zone_assembler_finish(struct zone_assembler *assembler, int64_t time_ns, struct zone_losses losses);
