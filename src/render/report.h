/* The views of `sear report`, as text and as JSON. The bare form's summary is report_write_text() with view NULL. */
#pragma once

#include "query/select/query.h"
#include "render/json.h"

enum { REPORT_DEFAULT_LIMIT = -1 };

/* Start from REPORT_DEFAULTS. */
struct report_options {
    const char *view;      /* NULL for the summary */
    const char *function;  /* a pattern, for callers, callees and lines; or NULL */
    const char *sort;      /* NULL for the view's own order */
    const char *histogram; /* for the view of system calls: "latency", "size" or "argN"; or NULL */
    int64_t limit;         /* of rows; 0 for all */
    bool full_names;
    bool color;
    unsigned width; /* in columns; 0 if there is no terminal to fit */

    /* For the commands that the summary suggests. */
    const char *const *files; /* the profiles, as the user would type them; none means profile.sear */
    size_t file_count;
    const char *page; /* the page that was written beside the profile, or NULL */
};

#define REPORT_DEFAULTS ((struct report_options){.limit = REPORT_DEFAULT_LIMIT})

/* The name of each view in turn, then NULL. */
const char *report_view_name(size_t index);

/* Refuses an unknown view or sort key, or a missing function, before any profile is read. */
struct error *report_check_options(const struct report_options *options) MUST_CHECK;

struct error *report_write_text(const struct query *query, const struct report_options *options, struct buffer *out)
    MUST_CHECK;

/* One object and a newline. */
struct error *report_write_json(const struct query *query, const struct report_options *options, struct buffer *out)
    MUST_CHECK;
