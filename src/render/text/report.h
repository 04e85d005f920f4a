/* The views of `sear report` as text. */
#pragma once

#include "views/model/browse.h"

/* With no view in `options`, it is the summary of the bare form. */
struct error *report_write_text(const struct query *query, const struct report_options *options, struct buffer *out)
    MUST_CHECK;

/* A line that has a row of a table, or ends in a command. */
struct text_mark {
    size_t line;
    struct row_ref row; /* its table is NULL for a command */
    const char *command;
};

typedef VECTOR(struct text_mark) text_marks;

/* For a front end that also needs to know what is on each line. `marks` may be NULL. */
void report_write_blocks(const struct report *report, struct buffer *out, text_marks *marks);
