/* A comparison as text, JSON, Markdown and SVG. For the page, see `runs` in html_page.h. */
#pragma once

#include "query/diff/comparison.h"

enum { DIFF_ALL_ROWS = -1 };

/* All zeros is the default. */
struct diff_report_options {
    enum diff_order order;
    bool sorted;          /* by `order`; else the causes come first */
    int64_t limit;        /* of functions; 0 for the format's default; or DIFF_ALL_ROWS */
    const char *function; /* a pattern: list its lines, and not the first cause's; or NULL */
    bool has_gate;
    double gate; /* the fraction that the total may grow by, for comparison_grew_past() */
    bool full_names, color;
    unsigned width; /* in columns; 0 if there is no terminal to fit */
};

typedef struct error *diff_writer(const struct comparison *comparison, const struct diff_report_options *options,
                                  struct buffer *out);

/* They fail only if `function` matches nothing. */
diff_writer diff_write_text, diff_write_json, diff_write_markdown, diff_write_svg;
