/* The jobs that watch a schedule's profiles for changes. */
#pragma once

#include "http/server/core/server.h"
#include "http/server/store/jobs.h"

/* JOB_COMPARE: stores the comparison with the profile before, and adds a JOB_NOTIFY if it is flagged. */
struct error *changes_compare(struct server *server, const struct job *job) MUST_CHECK;

/* JOB_NOTIFY: posts to the webhook. A crash just after that posts again, with the same Idempotency-Key. */
struct error *changes_notify(struct server *server, const struct job *job) MUST_CHECK;
