/* How zones sit in a profile, and how spans of any kind nest. docs/zones.md says how zones are recorded.
 *
 * A span lies inside those of its thread whose time holds its own. One that cannot be placed so is *detached*, and has
 * neither parent nor children: a frame, a span that is labelled so, and one that overlaps another only in part. */
#pragma once

#include "profile/profile.h"

#define METRIC_NAME_ZONE "zone"
#define MODULE_NAME_ZONES "[zones]" /* of the functions that stand for zones in that metric */

/* The name of the span from one SEAR_FRAME() of a thread to the next. */
#define SPAN_NAME_FRAME "[frame]"

#define LABEL_SPAN_TEXT "text"        /* text: from SEAR_TEXT() */
#define LABEL_ENDED_ON "ended-on"     /* thread: where a zone ended that did not nest. It is detached */
#define LABEL_UNFINISHED "unfinished" /* text: "yes" if it was still open when its thread or the recording ended */

static inline int64_t span_end_ns(const struct span *span)
{
    return span->start_ns + span->duration_ns;
}

/* Whether it reaches into [from_ns, to_ns). */
static inline bool span_is_in_range(const struct span *span, int64_t from_ns, int64_t to_ns)
{
    return span->start_ns < to_ns && (span_end_ns(span) > from_ns || span->start_ns >= from_ns);
}

static inline string_id span_name(const struct profile *profile, const struct span *span)
{
    return profile->span_kinds.items[span->kind].name;
}

static inline bool span_kind_is_frame(const struct profile *profile, span_kind_id kind)
{
    return slice_is(profile_slice(profile, profile->span_kinds.items[kind].name), SPAN_NAME_FRAME);
}

/* 0 if it has none. */
static inline string_id span_text(const struct profile *profile, const struct span *span)
{
    return profile_label_text(profile, span->labels, LABEL_SPAN_TEXT);
}

thread_id span_ending_thread(const struct profile *profile, const struct span *span);

enum { SPAN_DETACHED = UINT16_MAX };

/* The spans, thread by thread. Within a thread the latest end comes first, and so each span before those inside it. */
struct span_nesting {
    size_t *thread_starts; /* where each thread's begin in `order`; one more follows the last thread's */
    uint32_t *order;       /* indexes into the profile's spans */
    uint16_t *depths;      /* of each entry of `order`, from 0; or SPAN_DETACHED */
    bool *frame_kinds;     /* span_kind_is_frame() of each kind */
};

void span_nesting_init(struct span_nesting *nesting, const struct profile *profile);
void span_nesting_deinit(struct span_nesting *nesting);

/* Turns spans into the rows of `zone`: the time that each spent outside its children, under the names of those around
 * it. A row's samples count the spans that end in it. Frames are left out. */
struct zone_row_maker {
    const struct profile *profile;
    const struct span_nesting *nesting;
    int64_t from_ns, to_ns; /* rows are cut to this */
    stack_id (*find_stack)(void *context, stack_id parent, span_kind_id kind);
    bool (*is_wanted)(void *context, const struct span *span); /* NULL for all */
    void *context;
};

/* Rows are exact while they are few. Past that, neighbours with one stack are joined: the sums stay exact. */
void zone_rows_add(const struct zone_row_maker *maker, struct metric *metric);

/* Adds the metric `zone`, or renews it, if there are spans. profile_finish() calls it. */
void profile_derive_zone_metric(struct profile *profile);
