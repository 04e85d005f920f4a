/* Stacks for formats that hold only call edges, as callgrind and gmon do.
 *
 * Each function's self cost is shared out among the paths that lead to it, in proportion to the edges' weights. So self
 * costs, by function and by line, stay exact, and so does each edge's cost outside recursion. Longer paths are
 * estimates. An edge that closes a cycle is left out, and paths too light to see are folded into the heaviest that ends
 * with the same edge, which keeps the number of stacks linear in the size of the graph. */
#pragma once

#include "profile/profile.h"

/* Functions are numbered by the caller, densely from 0. */
struct call_edge {
    uint32_t caller, callee;
    location_id site; /* in the caller */
    uint64_t weight;
};

struct self_cost {
    uint32_t function;
    location_id location;
    int64_t cost;
};

struct call_graph {
    VECTOR(struct call_edge) edges;
    VECTOR(struct self_cost) costs;

    bool weights_are_costs; /* inclusive costs; else numbers of calls */
    int64_t sample_value;   /* where costs count samples, what each is worth; else 0 */
};

/* Adds the graph's costs to `metric`, and marks it as estimated. */
struct error *call_graph_expand(struct call_graph *graph, struct profile *profile, struct metric *metric,
                                thread_id thread) MUST_CHECK;

/* Marks a metric as holding an estimated tree, and adds the note that says so. */
void call_graph_mark_estimated(struct profile *profile, struct metric *metric);

/* Forgets the edges and the costs. */
void call_graph_deinit(struct call_graph *graph);
