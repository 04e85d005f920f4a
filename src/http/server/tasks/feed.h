/* Stored profiles on their way into a task. */
#pragma once

#include "http/server/store/store.h"
#include "http/server/tasks/sandbox.h"
#include "profile/profile.h"

/* Sends each blob, and then an empty message. One that retention has just removed is left out. */
struct error *feed_blobs(struct sandbox_task *task, struct store *store, const string_vector *keys) MUST_CHECK;

/* The rest is for the task. */

/* The next of those profiles, not yet finished; NULL after the last. */
struct error *feed_next(struct profile **profile) MUST_CHECK;

/* All of them as one, ready for queries. One profile stays as it is. Several are summed by stack and thread name, so
 * that the result grows with the program and not with time: it has no times, spans or counters, its duration is the
 * sum of theirs, and its code and source are the first one's. */
struct error *feed_merge(struct profile **merged) MUST_CHECK;

/* The same, divided by their number. */
struct error *feed_mean(struct profile **mean) MUST_CHECK;
