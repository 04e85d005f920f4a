/* Stored profiles, merged and written in another form, in the sandbox. */
#pragma once

#include "http/server/tasks/feed.h"

struct export_request {
    const char *format; /* an exporter's name; "json" for `sear report --json`; EXPORT_VIEWER for the server's page */
    const char *title;  /* in place of the run's; or NULL */
    const char *metric; /* or NULL */
};

#define EXPORT_VIEWER "viewer"

/* Appends to `out`. The first key should be the newest profile's; see feed_merge(). */
struct error *export_blobs(const struct sandbox *sandbox, struct store *store, const string_vector *keys,
                           struct export_request request, struct buffer *out) MUST_CHECK;
