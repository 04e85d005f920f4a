/* Folded lines as a tree of names, read the way flamegraph.pl reads them. */
#pragma once

#include "base/buffer.h"
#include "base/string_table.h"
#include "base/u64_map.h"

struct folded_node {
    uint32_t parent;
    string_id name;
    uint32_t first_child, next_sibling; /* in no set order; 0 for none */
    double start;                       /* the sum of the lines before its first */
    double total, self;
    double self_before; /* of a differential input */
};

/* Set the options, then call folded_tree_init(). Node 0 is the root. */
struct folded_tree {
    bool reversed;     /* stacks are merged from the leaf */
    bool in_order;     /* a flame chart: only neighbouring lines merge */
    bool differential; /* a line ends with two counts: before and after */
    bool marks_wakers; /* frames after "--" get the suffix _[w] */

    struct string_table names;
    VECTOR(struct folded_node) nodes;

    /* Private. */
    struct u64_map children;
    struct buffer previous, rewritten, marked;
    VECTOR(struct folded_step {
        size_t end;
        uint32_t node;
    }) path; /* the frames of `previous` */
};

void folded_tree_init(struct folded_tree *tree);
void folded_tree_deinit(struct folded_tree *tree);

/* Whether the whole lines at the start of a file all end with two counts. */
bool folded_is_differential(struct slice start);

/* False if the line does not end with its counts. */
bool folded_tree_add(struct folded_tree *tree, struct slice line);

/* Gives each node its total, once all lines are added. */
void folded_tree_finish(struct folded_tree *tree);
