/* What the user asks of a report, beside the selection. */
#pragma once

#include "base/macros.h"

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
