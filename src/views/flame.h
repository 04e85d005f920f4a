/* The flame graph: a tree as rows of boxes, each as wide as its value and within its parent. The SVGs, the terminal and
 * the page all draw these boxes. Siblings keep the tree's order, from the left.
 *
 *     CLEANUP(flame_graph_deinit) struct flame_graph graph = {0};
 *     flame_lay_out_calls(&graph, tree, &(struct flame_view){.width = 1, .least_width = 0.001}, NULL);
 */
#pragma once

#include "query/diff/tree.h"
#include "query/trees/call_tree.h"

/* What to lay out. Positions are in the unit of `width`. */
struct flame_view {
    uint32_t zoom;      /* the node that fills the width, as its callers do too; 0 for the root */
    double width;       /* 1 for shares, or a number of columns; 0 for the unit of the tree's values */
    double least_width; /* a narrower box is left out, with all below it */
    double from, to;    /* so is one outside these, unless both are 0 */
    uint32_t rows;      /* and one beyond these, unless that is 0 */
    bool whole_columns; /* edges are rounded, and a box that this leaves no width is left out */
    bool slivers;       /* fill in for the boxes that are too narrow */
};

struct flame_box {
    uint32_t node, depth;
    uint32_t parent; /* the index of its box; 0 for the root */
    bool matched;    /* by the search */
    double start, width;
    int64_t part; /* the call's value in a second metric, such as `wait` within `wall` */
};

typedef VECTOR(struct flame_box) flame_boxes;

/* Neighbouring calls that are each too narrow for a box, joined to about the least width. */
struct flame_sliver {
    uint32_t first_node, last_node;
    uint32_t parent; /* the index of its box */
    bool matched;    /* something at or below one of them is */
    double start, width;
};

/* All zeros is an empty one. Laying out replaces the content. */
struct flame_graph {
    flame_boxes boxes; /* row by row from the root's, each in the tree's order */
    VECTOR(struct flame_sliver) slivers;
    uint32_t rows; /* that hold a box */
};

void flame_graph_deinit(struct flame_graph *graph);

/* What to mark on the boxes of a call tree. */
struct flame_marks {
    const struct function_set *matches; /* or NULL */
    uint32_t scope;                     /* only this node and those below it can match */
    struct call_tree *parts;            /* the same tree on the second metric, or NULL */
};

/* `marks` may be NULL. */
void flame_lay_out_calls(struct flame_graph *graph, struct call_tree *tree, const struct flame_view *view,
                         const struct flame_marks *marks);

/* The start and width of a call in the whole graph, in the metric's unit, however narrow it is. */
struct flame_box flame_locate_call(struct call_tree *tree, uint32_t node);

/* Widths are those of a side, or for DIFF_SIDES the sum of both, so that removed and added code both show. */
void flame_lay_out_diff(struct flame_graph *graph, struct diff_tree *tree, enum diff_side widths,
                        const struct flame_view *view);

/* Any other tree. Node 0 is its root. */
struct flame_tree {
    void *context;

    /* Appends the children of the parent's node in order, each with its `node`, and its value as `width`. Returns the
     * parent's value. */
    double (*list_children)(void *context, const struct flame_box *parent, flame_boxes *children);

    /* Needed only for a zoom. */
    uint32_t (*parent_of)(const void *context, uint32_t node);

    /* Children come with their `start` as well, in the view's unit, and stay as they are. */
    bool is_placed;
};

void flame_lay_out(struct flame_graph *graph, const struct flame_tree *tree, const struct flame_view *view);
