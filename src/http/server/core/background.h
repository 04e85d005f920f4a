/* The threads that do the catalog's jobs: one for each kind, so that a slow webhook delays nothing else. */
#pragma once

#include "http/server/core/server.h"
#include "http/server/store/jobs.h"

/* Sets `server->background`. Whether or not it fails, call background_destroy(). */
struct error *background_start(struct server *server) MUST_CHECK;
void background_destroy(struct background *background);

/* A job of this kind has been added: look now, and not in a second. */
void background_wake(struct background *background, const char *kind);

/* For a job that waits on the network. */
bool background_is_stopping(void *background);

/* JOB_COMPARE: stores the comparison with the profile before, and adds a JOB_NOTIFY if it is flagged. */
struct error *changes_compare(struct server *server, const struct job *job) MUST_CHECK;

/* JOB_NOTIFY: posts to the webhook. A crash just after that posts again, with the same Idempotency-Key. */
struct error *changes_notify(struct server *server, const struct job *job) MUST_CHECK;

/* JOB_ROLL_UP: ends the job, or postpones it. */
struct error *roll_up(struct server *server, const struct job *job) MUST_CHECK;
