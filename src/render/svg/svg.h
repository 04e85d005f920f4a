/* A query as an interactive flame graph in one SVG file. */
#pragma once

#include "base/buffer.h"
#include "query/select/query.h"

struct svg_options {
    const char *title; /* NULL for the run's */
    bool full_names;
    bool icicle; /* the root on top; a query with --invert is drawn so anyway */
};

/* `options` may be NULL. */
void svg_write(const struct query *query, const struct svg_options *options, struct buffer *out);
