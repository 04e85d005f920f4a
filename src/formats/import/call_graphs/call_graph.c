#include "formats/import/call_graphs/call_graph.h"

#include "profile/builder.h"

/* Beyond one path for each edge, a graph gets this many more. */
enum { PATHS_PER_EDGE = 64, MAX_EXTRA_PATHS = 100000 };

/* One way of reaching a function, and the part of its cost that came that way. */
struct graph_path {
    stack_id callers;
    double share;
};

enum visit { UNSEEN, ON_STACK, DONE };

struct graph_node {
    size_t first_edge, edge_end, next_edge;
    enum visit visit;
    uint32_t rank; /* callees rank below their callers, but across an edge that closes a cycle */
    double self, inclusive;
    double incoming, outgoing; /* the weights of all edges */
    double entered;            /* the weights of the edges that are kept, and `as_root` */
    double as_root;            /* the weight that no caller accounts for */
    size_t entry_count;
    VECTOR(struct graph_path) paths;
};

struct expansion {
    struct call_graph *graph;
    struct profile *profile;
    VECTOR(struct graph_node) nodes;
    u32_vector ranked;
    double least_cost; /* of a path worth keeping */
};

static void expansion_deinit(struct expansion *expansion)
{
    vector_for_each (node, &expansion->nodes)
        vector_deinit(&node->paths);
    vector_deinit(&expansion->nodes);
    vector_deinit(&expansion->ranked);
}

/* By caller, and then heaviest first, so that it is a cycle's light edges that are left out. */
static int compare_edges(const void *left, const void *right)
{
    const struct call_edge *a = left, *b = right;
    return COMPARE(a->caller, b->caller) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->callee, b->callee) ?: COMPARE(a->site, b->site);
}

static int compare_costs(const void *left, const void *right)
{
    const struct self_cost *a = left, *b = right;
    return COMPARE(a->function, b->function) ?: COMPARE(a->location, b->location) ?: COMPARE(a->cost, b->cost);
}

static int compare_paths(const void *left, const void *right)
{
    const struct graph_path *a = left, *b = right;
    return COMPARE(b->share, a->share) ?: COMPARE(a->callers, b->callers);
}

static void create_nodes(struct expansion *expansion)
{
    struct call_graph *graph = expansion->graph;
    vector_sort(&graph->edges, compare_edges);
    vector_sort(&graph->costs, compare_costs);
    size_t count = (size_t)vector_last(&graph->costs)->function + 1;
    vector_for_each (edge, &graph->edges)
        count = MAX(count, (size_t)MAX(edge->caller, edge->callee) + 1);
    vector_resize(&expansion->nodes, count);

    struct graph_node *nodes = expansion->nodes.items;
    for (size_t at = 0; at < graph->edges.count; at++) {
        const struct call_edge *edge = &graph->edges.items[at];
        struct graph_node *caller = &nodes[edge->caller];
        if (!caller->edge_end)
            caller->first_edge = caller->next_edge = at;
        caller->edge_end = at + 1;
        caller->outgoing += (double)edge->weight;
        nodes[edge->callee].incoming += (double)edge->weight;
    }
    vector_for_each (cost, &graph->costs)
        nodes[cost->function].self += __builtin_fabs((double)cost->cost);
    if (graph->weights_are_costs)
        vector_for_each (node, &expansion->nodes)
            node->entered = node->as_root = MAX(0, node->self + node->outgoing - node->incoming);
}

static void rank_from(struct expansion *expansion, uint32_t root)
{
    struct graph_node *nodes = expansion->nodes.items;
    CLEANUP(vector_deinit) u32_vector stack = {0};
    vector_push(&stack, root);
    while (stack.count) {
        struct graph_node *node = &nodes[*vector_last(&stack)];
        node->visit = ON_STACK;
        if (node->next_edge == node->edge_end) {
            node->visit = DONE;
            node->rank = (uint32_t)expansion->ranked.count;
            vector_push(&expansion->ranked, vector_pop(&stack));
            continue;
        }
        const struct call_edge *edge = &expansion->graph->edges.items[node->next_edge++];
        struct graph_node *callee = &nodes[edge->callee];
        if (callee->visit == ON_STACK)
            continue;
        callee->entered += (double)edge->weight;
        callee->entry_count++;
        if (callee->visit == UNSEEN)
            vector_push(&stack, edge->callee);
    }
}

/* Starts from functions without callers, then from those that are roots in part, then from what is left: cycles. */
static void rank_nodes(struct expansion *expansion)
{
    for (int round = 0; round < 3; round++)
        for (uint32_t id = 0; id < expansion->nodes.count; id++) {
            const struct graph_node *node = &expansion->nodes.items[id];
            bool starts[] = {node->incoming == 0 && node->outgoing > 0, node->as_root > 0, true};
            if (node->visit == UNSEEN && starts[round])
                rank_from(expansion, id);
        }
}

/* The part of the callee's cost that belongs to this edge. */
static double edge_share(const struct expansion *expansion, const struct call_edge *edge)
{
    const struct graph_node *callee = &expansion->nodes.items[edge->callee];
    if (callee->rank >= expansion->nodes.items[edge->caller].rank)
        return 0;
    return callee->entered > 0 ? (double)edge->weight / callee->entered : 1.0 / (double)callee->entry_count;
}

static void sum_inclusive_costs(struct expansion *expansion)
{
    const struct call_graph *graph = expansion->graph;
    double sum = 0;
    vector_for_each (id, &expansion->ranked) {
        struct graph_node *node = &expansion->nodes.items[*id];
        node->inclusive = node->self;
        for (size_t at = node->first_edge; at < node->edge_end; at++) {
            const struct call_edge *edge = &graph->edges.items[at];
            node->inclusive += edge_share(expansion, edge) * expansion->nodes.items[edge->callee].inclusive;
        }
        sum += node->inclusive;
    }
    expansion->least_cost = sum / (double)MIN(PATHS_PER_EDGE * (graph->edges.count + 16), MAX_EXTRA_PATHS);
}

static void extend_paths(struct expansion *expansion, const struct call_edge *edge)
{
    const struct graph_node *caller = &expansion->nodes.items[edge->caller];
    struct graph_node *callee = &expansion->nodes.items[edge->callee];
    double share = edge_share(expansion, edge), unplaced = share;
    if (share == 0 || callee->inclusive == 0)
        return;
    size_t heaviest = callee->paths.count;
    vector_for_each (path, &caller->paths) {
        double part = path->share * share;
        if (callee->paths.count > heaviest && part * callee->inclusive < expansion->least_cost) {
            callee->paths.items[heaviest].share += MAX(0, unplaced);
            return;
        }
        stack_id callers = profile_intern_stack(expansion->profile, path->callers, edge->site);
        vector_push(&callee->paths, (struct graph_path){callers, part});
        unplaced -= part;
    }
}

static void find_paths(struct expansion *expansion)
{
    for (size_t rank = expansion->ranked.count; rank-- > 0;) {
        struct graph_node *node = &expansion->nodes.items[expansion->ranked.items[rank]];
        if (!node->paths.count)
            vector_push(&node->paths, (struct graph_path){0, 1});
        else if (node->as_root > 0)
            vector_push(&node->paths, (struct graph_path){0, node->as_root / node->entered});
        vector_sort(&node->paths, compare_paths);
        for (size_t at = node->first_edge; at < node->edge_end; at++)
            extend_paths(expansion, &expansion->graph->edges.items[at]);
    }
}

static struct error *add_row(struct expansion *expansion, struct metric *metric, struct row row)
{
    if (expansion->graph->sample_value) {
        row.samples = (uint64_t)row.value;
        if (__builtin_mul_overflow(row.value, expansion->graph->sample_value, &row.value))
            return error_create(ERROR_BAD_INPUT, "a cost does not fit in 63 bits");
    }
    return metric_accumulate(metric, row);
}

/* Lays a function's lines end to end, and cuts that length by the paths' shares: lines and paths both get their due. */
static struct error *share_costs(struct expansion *expansion, struct metric *metric, thread_id thread)
{
    const struct graph_node *node = NULL;
    const struct graph_path *path = NULL;
    double placed = 0, reached = 0;
    vector_for_each (cost, &expansion->graph->costs) {
        if (node != &expansion->nodes.items[cost->function]) {
            node = &expansion->nodes.items[cost->function];
            path = node->paths.items;
            placed = 0;
            reached = path->share * node->self;
        }
        for (uint64_t left = cost->cost < 0 ? -(uint64_t)cost->cost : (uint64_t)cost->cost; left;) {
            const struct graph_path *last = vector_last(&node->paths);
            while (path != last && reached - placed < 0.5)
                reached += (++path)->share * node->self;
            double room = reached - placed + 0.5;
            uint64_t part = path == last || room >= (double)left ? left : (uint64_t)room;
            struct row row = {
                .thread = thread,
                .stack = profile_intern_stack(expansion->profile, path->callers, cost->location),
                .value = (int64_t)(cost->cost < 0 ? -part : part),
            };
            TRY(add_row(expansion, metric, row));
            left -= part;
            placed = left ? MAX(placed + (double)part, reached) : placed + (double)part;
        }
    }
    return NULL;
}

void call_graph_mark_estimated(struct profile *profile, struct metric *metric)
{
    metric->flags |= METRIC_TREE_ESTIMATED;
    profile_add_note(profile, NOTE_WARNING,
                     "The file holds call edges, not stacks: self costs are exact, but the call tree is an estimate",
                     NULL);
}

struct error *call_graph_expand(struct call_graph *graph, struct profile *profile, struct metric *metric,
                                thread_id thread)
{
    if (!graph->costs.count)
        return NULL;
    if (graph->edges.count)
        call_graph_mark_estimated(profile, metric);
    CLEANUP(expansion_deinit) struct expansion expansion = {.graph = graph, .profile = profile};
    create_nodes(&expansion);
    rank_nodes(&expansion);
    sum_inclusive_costs(&expansion);
    find_paths(&expansion);
    return share_costs(&expansion, metric, thread);
}

void call_graph_deinit(struct call_graph *graph)
{
    vector_deinit(&graph->edges);
    vector_deinit(&graph->costs);
}
