/* One function's change by source line. The sides' lines are aligned by their text, so that edits above or inside the
 * function do not shift costs onto other lines; without text, by their distance from the function's start. */
#pragma once

#include "query/diff/comparison.h"

struct diff_line {
    const char *file;              /* foreign text, as `text` is */
    uint32_t line[DIFF_SIDES];     /* 0 where a side lacks the line, or on both if it is unknown */
    struct slice text[DIFF_SIDES]; /* `data` is NULL if it is not known */
    bool edited;                   /* both sides have it, with different texts */
    struct diff_change total;      /* with the calls that it makes */
};

typedef VECTOR(struct diff_line) diff_lines;

/* Replaces the content of `lines`, which last as long as the comparison. */
void diff_function_lines(const struct comparison *comparison, uint32_t function, diff_lines *lines);
