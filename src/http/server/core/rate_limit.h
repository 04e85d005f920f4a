/* How often each of many clients may ask, within one process. Thread-safe. */
#pragma once

#include <pthread.h>

#include "base/u64_map.h"

/* Start with RATE_LIMIT(). */
struct rate_limit {
    int64_t per_second; /* 0 for no limit. A client that has rested may use two seconds' worth at once */
    pthread_mutex_t lock;
    struct u64_map paid_until_ns;
};

#define RATE_LIMIT(per_second) ((struct rate_limit){per_second, PTHREAD_MUTEX_INITIALIZER})

void rate_limit_deinit(struct rate_limit *limit);

/* Counts a request, unless it is one too many. */
bool rate_limit_allows(struct rate_limit *limit, const char *client);
