/* Folded lines as a tree of names, read the way flamegraph.pl reads them. The importer of folded lines would lose what
 * the script keeps: empty names, and a ';' between brackets as a separator. */
#pragma once

#include "base/buffer.h"
#include "formats/import/load.h"
#include "tools/stacks/name_tree.h"

struct folded_counts {
    double start; /* the sum of the lines before its first */
    double total, self;
    double self_before; /* of a differential input */
};

/* Set the options, then call folded_tree_init(). */
struct folded_tree {
    bool reversed;     /* stacks are merged from the leaf */
    bool in_order;     /* a flame chart: only neighbouring lines merge */
    bool differential; /* a line ends with two counts: before and after */
    bool marks_wakers; /* frames after "--" get the suffix _[w] */

    struct name_tree stacks;
    VECTOR(struct folded_counts) counts; /* by node */

    /* Private. */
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

/* Adds a file of folded lines, or a profile in any other format. For the latter it replaces `*unit`, which the caller
 * frees, with the name of what is counted. */
struct error *folded_tree_read(struct folded_tree *tree, const char *path, struct load_warnings *warnings, char **unit)
    MUST_CHECK;

/* Gives each node its total, once all lines are added. */
void folded_tree_finish(struct folded_tree *tree);
