/* The threads that do the catalog's jobs: one for each kind, so that a slow webhook delays nothing else. */
#pragma once

#include "http/server/core/server.h"
#include "http/server/store/jobs.h"

/* Whether or not it fails, call background_destroy(). */
struct error *background_create(struct server *server, struct background **result) MUST_CHECK;
void background_destroy(struct background *background);

/* A job of this kind has been added: look now, and not in a second. */
void background_wake(struct background *background, const char *kind);

/* For a job that waits on the network. */
bool background_is_stopping(void *background);
