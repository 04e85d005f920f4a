/* The recorder's side of sear_pause() and sear_resume(). Their caller waits, so a thread of our own listens for them.
 */
#pragma once

#include <pthread.h>

#include "linux/perf_event/collector.h"
#include "runtime/zones/layout.h"

/* Start with the first two fields. */
struct pause_requests {
    struct zone_globals *globals;
    const struct collector *collector; /* its ready descriptor wakes the recording thread */

    uint32_t taken, answered;
    bool is_listening, stops;
    pthread_t listener;
};

void pause_requests_deinit(struct pause_requests *requests);

/* Sets `*paused` if the program has asked since the last call. */
void pause_requests_take(struct pause_requests *requests, bool *paused);

/* Lets the callers of the requests taken go on. */
void pause_requests_answer(struct pause_requests *requests);
