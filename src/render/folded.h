/* Folded stacks: "THREAD;root;...;leaf VALUE", sorted bytewise, in the metric's unit. */
#pragma once

#include "query/select/query.h"

/* Takes the text so far. */
typedef struct error *folded_sink(void *context, struct slice text);

/* Hands the text to `sink` in pieces of whole lines, and stops at its first error. */
struct error *folded_stream(const struct query *query, folded_sink *sink, void *context) MUST_CHECK;

/* Appends all of it to `out`. */
void folded_write(const struct query *query, struct buffer *out);
