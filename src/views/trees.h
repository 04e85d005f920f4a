/* The nodes of call trees as rows. Text and JSON get the weightiest as a table; the TUI and the page open a tree as
 * they go, and ask for each node's row. */
#pragma once

#include "query/trees/call_tree.h"
#include "views/model/report.h"

struct call_row {
    struct call_node node; /* with `depth` from 0, and `self` as the tree has it */
    int64_t parent_total;
    int64_t parent_row; /* or -1 */
    const char *thread; /* its name, if the node is a thread's */
    const char *branches;
    bool is_upward;
};

extern const struct row_type call_rows;

/* A table without rows, for its columns. */
struct view_table call_rows_empty(struct report *report, bool is_upward);

/* A table of one node, which `row` holds. */
struct view_table call_rows_of(struct report *report, const struct call_tree *tree, uint32_t node,
                               struct call_row *row);
