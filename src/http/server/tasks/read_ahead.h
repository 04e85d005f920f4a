/* feed_next() on a second thread, up to the feed's end. Decoding a profile takes as long as merging it. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "http/server/tasks/feed.h"

struct read_ahead {
    pthread_t thread;
    bool has_thread; /* without one, read_ahead_next() reads for itself */
    sem_t filled, emptied;
    struct read_result {
        struct profile *profile;
        struct error *error;
    } ring[4];
    size_t taken;
};

/* `reader` must last until the end has been taken, or else as long as the task. */
void read_ahead_start(struct read_ahead *reader);
struct error *read_ahead_next(struct read_ahead *reader, struct profile **profile) MUST_CHECK;
