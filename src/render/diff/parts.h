/* What the formats of a comparison share. */
#pragma once

#include "query/diff/lines.h"
#include "query/diff/tree.h"
#include "query/diff/words.h"
#include "render/diff/diff.h"

enum { DIFF_SHOWN_FUNCTIONS = 12, DIFF_SHOWN_PATHS = 6 };

static inline const char *diff_shown_name(const struct diff_function *function,
                                          const struct diff_report_options *options)
{
    return options->full_names ? function->name : function->short_name;
}

/* On either side. */
static inline bool diff_has_cost(const struct diff_change *change)
{
    return change->value[DIFF_BASE] || change->value[DIFF_NEW];
}

/* The functions to list, in order. Returns how many there are in all. */
size_t diff_listed_functions(const struct comparison *comparison, const struct diff_report_options *options,
                             size_t default_limit, u32_vector *indexes);

/* The functions whose lines to list. */
struct error *diff_annotated_functions(const struct comparison *comparison, const struct diff_report_options *options,
                                       u32_vector *indexes) MUST_CHECK;

/* With `whole` all of the function's lines; else the few that changed. None if no line is known. */
void diff_listed_lines(const struct comparison *comparison, uint32_t function, bool whole, diff_lines *lines);

/* The added and removed calls that people should see. */
void diff_listed_paths(struct diff_tree *tree, u32_vector *nodes);

/* The last few calls of the node's path: "… > serve > rank". */
void diff_append_path(const struct diff_tree *tree, uint32_t node, bool full_names, struct buffer *out);

/* "30.1% → 34.0%" */
struct formatted diff_format_shares(const struct comparison *comparison, const struct diff_change *change);

/* "+61 ms", after a "~" if it is within noise. Empty for a cost that neither side has. */
struct formatted diff_format_judged(const struct comparison *comparison, const struct diff_change *change);

/* "5 runs of 4,912 samples" */
void diff_append_runs(const struct diff_side_facts *side, struct buffer *out);

/* A sentence on how the comparison fares against the options' gate. */
void diff_append_gate(const struct comparison *comparison, const struct diff_report_options *options,
                      struct buffer *out);
