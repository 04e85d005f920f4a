/* A report's blocks as text, for a front end that also needs to know what is on each line. */
#pragma once

#include "views/model/browse.h"

/* A line that has a row of a table, or ends in a command. */
struct text_mark {
    size_t line;
    struct row_ref row; /* its table is NULL for a command */
    const char *command;
};

typedef VECTOR(struct text_mark) text_marks;

/* `marks` may be NULL. */
void report_write_blocks(const struct report *report, struct buffer *out, text_marks *marks);
