/* Source text by line number. */
#pragma once

#include "base/slice.h"
#include "base/vector.h"

/* Consecutive lines of one file. They point into the text that they were made from. */
struct source_lines {
    uint32_t first;
    VECTOR(struct slice) lines; /* without their line ends */
};

void source_lines_init(struct source_lines *source, struct slice text, uint32_t first_line);
void source_lines_deinit(struct source_lines *source);

/* `data` is NULL for a line that it does not hold. */
struct slice source_lines_get(const struct source_lines *source, uint32_t line);

struct line_range {
    uint32_t first, last;
};

/* The lines of the function that is declared at `known.first` and has code at `known.last`: up to the brace that closes
 * it, judged by indentation. */
struct line_range source_lines_function(const struct source_lines *source, struct line_range known);
