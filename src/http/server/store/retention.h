/* Removing what has been kept long enough. */
#pragma once

#include "http/server/store/store.h"

/* 0 means no limit. Age counts from the upload, so that an old recording can still be shared. */
struct retention_limits {
    int64_t age_ns, bytes;
};

/* Removes profiles past either limit, the first uploaded first, and sessions and agents' hosts that have lapsed. Two
 * at once may remove more than was needed, so it runs as JOB_RETAIN. */
struct error *retention_apply(struct store *store, struct retention_limits limits, int64_t now_ms) MUST_CHECK;
