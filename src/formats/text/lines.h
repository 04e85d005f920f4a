/* Lines of text in memory. A line ends with LF, CRLF or a lone CR. */
#pragma once

#include "base/slice.h"

/* The first CR or LF, or `end`. Short steps keep the search for the rarer one from running far ahead. */
static inline const char *line_find_end(const char *start, const char *end)
{
    while (start < end) {
        size_t step = MIN((size_t)(end - start), 1024);
        const char *feed = memchr(start, '\n', step);
        const char *carriage_return = memchr(start, '\r', feed ? (size_t)(feed - start) : step);
        if (carriage_return || feed)
            return carriage_return ? carriage_return : feed;
        start += step;
    }
    return end;
}

/* Just past the last CR or LF, or `start`. */
static inline const char *line_find_start(const char *start, const char *end)
{
    while (start < end) {
        const char *from = end - MIN((size_t)(end - start), 1024);
        const char *feed = memrchr(from, '\n', (size_t)(end - from)), *after = feed ? feed : from;
        const char *carriage_return = memrchr(after, '\r', (size_t)(end - after));
        if (carriage_return || feed)
            return (carriage_return ? carriage_return : feed) + 1;
        end = from;
    }
    return start;
}

/* Where the next line starts, given what line_find_end() returned. */
static inline const char *line_skip_end(const char *line_end, const char *end)
{
    if (line_end == end)
        return end;
    return line_end + (line_end[0] == '\r' && line_end + 1 < end && line_end[1] == '\n' ? 2 : 1);
}

/* Takes a line from the front of `rest`. False once `rest` is empty. */
static inline bool line_take(struct slice *rest, struct slice *line)
{
    if (!rest->size)
        return false;
    const char *end = rest->data + rest->size, *line_end = line_find_end(rest->data, end);
    *line = slice_between(rest->data, line_end);
    *rest = slice_between(line_skip_end(line_end, end), end);
    return true;
}
