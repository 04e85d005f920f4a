/* Two sets of stored profiles, compared in the sandbox. Each profile is a run, so a range is judged against its own
 * spread. A long range is cut into a few stretches, whose means are the runs. */
#pragma once

#include "http/server/tasks/feed.h"
#include "query/diff/comparison.h"

struct compare_request {
    string_vector keys[DIFF_SIDES]; /* the newest first */
    const char *metric;             /* or NULL */
    double least_fraction;          /* of the base's total, that a change must reach to count as significant */
    const char *page_title;         /* asks for the viewer's page, in place of JSON */
};

/* Appends the page, or the object that docs/openapi.json calls Comparison. Sides that cannot be compared give
 * ERROR_BAD_INPUT. */
struct error *compare_blobs(const struct sandbox *sandbox, struct store *store, const struct compare_request *request,
                            struct buffer *out) MUST_CHECK;

/* Appends a Comparison that gives only the reason why there is none. */
void compare_write_failure(const struct error *error, bool is_significant, struct buffer *out);
