/* Building a roll-up; see store/rollups.h. */
#pragma once

#include "http/server/store/jobs.h"
#include "http/server/tasks/feed.h"

/* Runs a JOB_ROLL_UP: ends it, or postpones it. */
struct error *roll_up(const struct sandbox *sandbox, struct store *store, const struct job *job) MUST_CHECK;
