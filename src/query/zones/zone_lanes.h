/* Spans and marks, laid out for a timeline. Drawing takes time in proportion to the pixels, however many
 * spans there are. Times count from the start of the run. What is returned lasts as long as the engine. */
#pragma once

#include "query/zones/zones.h"

/* Those of every thread, selected or not: by thread, by kind, and then from the outermost. */
const struct lane *query_lanes(const struct query *query, size_t *count);

struct lane_box {
    int64_t start_ns, end_ns;
    uint32_t item;  /* the first that it stands for */
    uint32_t count; /* above 1 for neighbours that together are about as narrow as the resolution */
};

typedef VECTOR(struct lane_box) lane_boxes;

/* Replaces the content of `boxes` with what reaches into [from_ns, to_ns). */
void lane_draw(const struct profile *profile, const struct lane *lane, int64_t from_ns, int64_t to_ns,
               int64_t resolution_ns, lane_boxes *boxes);

/* The span of this thread with this start and length, or NULL. */
const struct span *query_find_span(const struct query *query, thread_id thread, int64_t start_ns, int64_t duration_ns);
