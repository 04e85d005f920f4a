/* A comparison in words, the same in every output. Function names in them are foreign text. */
#pragma once

#include "base/number_format.h"
#include "query/diff/comparison.h"

/* "up" or "down" if the total or the causes say so; "mixed" if causes cancel out; "same" if nothing is flagged. */
const char *diff_outcome(const struct comparison *comparison);

/* A sentence or two: the total's change with its interval, and whether any function changed. */
void diff_append_verdict(const struct comparison *comparison, struct buffer *out);

/* What follows a cause's name: "+20% ±3% (+61 ms) in its own code, under rank_request". */
void diff_append_cause(const struct comparison *comparison, const struct diff_cause *cause, struct buffer *out);

/* Appends sentences on what the changes were judged against, and on what was normalized. */
void diff_list_notes(const struct comparison *comparison, owned_strings *notes);

/* A normalized value in the metric's unit, or as a share where only shares compare. */
struct formatted diff_format_value(const struct comparison *comparison, double value);

/* The same with its sign. */
struct formatted diff_format_delta(const struct comparison *comparison, double delta);

/* "+20%", "-3.5%", "new" or "gone". */
struct formatted diff_format_relative(const struct diff_change *change);

/* Of the side's total: "31.2%". */
struct formatted diff_format_share(const struct comparison *comparison, const struct diff_change *change,
                                   enum diff_side side);
