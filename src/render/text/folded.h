/* Folded stacks: "THREAD;root;...;leaf VALUE", sorted bytewise, in the metric's unit. */
#pragma once

#include "query/select/query.h"

/* Takes the text so far. */
typedef struct error *folded_sink(void *context, struct slice text);

/* Hands the text to `sink` in pieces of whole lines, and stops at its first error. */
struct error *folded_stream(const struct query *query, folded_sink *sink, void *context) MUST_CHECK;

/* Appends all of it to `out`. */
void folded_write(const struct query *query, struct buffer *out);

struct folded_writer;

/* Any tree of names, none of which holds a ';'. Node 0 is its root. */
struct folded_source {
    void *context;

    /* Calls the two functions below for the node's children, in any order. */
    void (*list_children)(void *context, uint32_t node, struct folded_writer *writer);

    /* All below the node has been written. May be NULL. */
    void (*leave)(void *context, uint32_t node);

    unsigned scale;       /* the values' decimals */
    bool sorts_by_stacks; /* and not by whole lines, in which "f (g) 1" comes before "f 1" */
};

/* A stack ends in the child. */
void folded_add_line(struct folded_writer *writer, struct slice name, int64_t value);

/* Stacks go on through the child, which is `node`. */
void folded_add_subtree(struct folded_writer *writer, struct slice name, uint32_t node);

struct error *folded_stream_tree(const struct folded_source *source, folded_sink *sink, void *context) MUST_CHECK;
