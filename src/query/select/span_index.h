/* How a profile's spans nest, which zone each belongs to, and their lanes on a timeline. No selection changes these. */
#pragma once

#include "profile/zone.h"

enum lane_kind { LANE_FRAMES, LANE_MARKS, LANE_NESTED, LANE_DETACHED, LANE_KIND_COUNT };

/* Spans of one thread that do not overlap, such as those of one depth; or its marks. */
struct lane {
    thread_id thread;
    enum lane_kind kind;
    uint32_t *items; /* indexes into the profile's spans or markers, in order of time */
    size_t count;
};

typedef VECTOR(struct lane) lane_vector;

struct span_index {
    const struct profile *profile;
    struct span_nesting nesting;
    span_kind_id *zone_of_kind; /* the first kind with the same name and category */

    /* Private. */
    lane_vector lanes;
    bool has_lanes;
};

void span_index_init(struct span_index *index, const struct profile *profile);
void span_index_deinit(struct span_index *index);

/* By thread, by kind, and then from the outermost. They are laid out when first asked for. */
const lane_vector *span_index_lanes(struct span_index *index);
