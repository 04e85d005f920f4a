#include "query/diff/tree.h"

#include <math.h>

#include "query/diff/judge.h"

#define LEAST_LONE_SHARE 0.001

/* A node of one run's call tree. */
struct run_call {
    const char *name;
    uint32_t function, run, node;
};

typedef VECTOR(struct run_call) member_vector;

struct diff_tree *diff_tree_create(const struct comparison *comparison, enum call_tree_kind kind)
{
    size_t count = comparison->runs.count;
    struct diff_tree *tree = memory_new(struct diff_tree);
    tree->comparison = comparison;
    tree->trees = memory_new_array(struct call_tree *, count);
    tree->values = memory_new_array(double, count);
    struct call_tree_options options = {kind};
    for (uint32_t run = 0; run < count; run++) {
        tree->trees[run] = call_tree_create(comparison->runs.items[run].query, &options);
        vector_push(&tree->members, {.run = run});
    }
    tree->upward = tree->trees[0]->upward;
    vector_push(&tree->nodes, {comparison->steady_total, DIFF_NO_FUNCTION, .member_count = (uint32_t)count});
    vector_push(&tree->inflations, NO_INFLATION);
    return tree;
}

void diff_tree_destroy_at(struct diff_tree **held)
{
    struct diff_tree *tree = *held;
    if (!tree)
        return;
    for (size_t run = 0; run < tree->comparison->runs.count; run++)
        call_tree_destroy(tree->trees[run]);
    memory_free(tree->trees);
    memory_free(tree->values);
    vector_deinit(&tree->members);
    vector_deinit(&tree->inflations);
    vector_deinit(&tree->nodes);
    memory_free(tree);
    *held = NULL;
}

static int compare_members(const void *left, const void *right)
{
    const struct run_call *a = left, *b = right;
    return a->function == b->function ? 0 : strcmp(a->name, b->name) ?: COMPARE(a->function, b->function);
}

static void gather_children(const struct diff_tree *tree, const struct diff_node *parent, member_vector *children)
{
    const struct comparison *comparison = tree->comparison;
    CLEANUP(vector_deinit) member_vector pending = {0};
    for (uint32_t i = 0; i < parent->member_count; i++)
        vector_push(&pending, tree->members.items[parent->first_member + i]);
    while (pending.count) {
        struct run_call member = vector_pop(&pending);
        struct call_tree *calls = tree->trees[member.run];
        const struct call_node *call = call_tree_expand(calls, member.node);
        for (uint32_t child = call->first_child; child < call->first_child + call->child_count; child++) {
            uint32_t function = comparison->runs.items[member.run].functions[calls->nodes.items[child].function];
            member_vector *list = function == parent->function ? &pending : children;
            vector_push(list, {comparison->functions.items[function].name, function, member.run, child});
        }
    }
}

/* A call of a flagged function only details what is established. Any other gets a part of the level by its share, and
 * while nothing at all is flagged, shares that with as many rows as a tree may well have. */
static double find_level(const struct diff_tree *tree, const struct diff_node *node, double size)
{
    const struct comparison *comparison = tree->comparison;
    const struct diff_function *function = &comparison->functions.items[node->function];
    if (is_unjudged(comparison, function))
        return 0;
    if (diff_is_flagged(function))
        return DIFF_DETAIL_LEVEL;
    double share = fmin(size / comparison->costs->extent, 1);
    return DIFF_TOTAL_LEVEL * share / (comparison->causes.count ? 1 : 50);
}

static void add_child(struct diff_tree *tree, uint32_t parent, const struct run_call *members, size_t count)
{
    const struct comparison *comparison = tree->comparison;
    struct diff_node node = {.function = members->function,
                             .parent = parent,
                             .depth = tree->nodes.items[parent].depth + 1,
                             .first_member = (uint32_t)tree->members.count,
                             .member_count = (uint32_t)count};
    double size = 0;
    memset(tree->values, 0, comparison->runs.count * sizeof *tree->values);
    for (const struct run_call *member = members; member < members + count; member++) {
        double value = (double)tree->trees[member->run]->nodes.items[member->node].total;
        tree->values[member->run] += value;
        size += value * comparison->runs.items[member->run].scale / (double)comparison->runs.count;
        vector_push(&tree->members, *member);
    }
    const struct inflation own = comparison->costs->tallies[node.function].total;
    struct inflation inflation = own;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        inflation.sides[side] = fmax(inflation.sides[side], tree->inflations.items[parent].sides[side]);
    node.total = diff_judge(comparison, tree->values,
                            diff_is_flagged(&comparison->functions.items[node.function]) ? own : inflation,
                            find_level(tree, &node, size));
    vector_push(&tree->nodes, node);
    vector_push(&tree->inflations, inflation);
}

const struct diff_node *diff_tree_expand(struct diff_tree *tree, uint32_t id)
{
    if (tree->nodes.items[id].expanded)
        return &tree->nodes.items[id];
    CLEANUP(vector_deinit) member_vector children = {0};
    gather_children(tree, &tree->nodes.items[id], &children);
    vector_sort(&children, compare_members);
    uint32_t first = (uint32_t)tree->nodes.count;
    for (size_t start = 0, end = 0; start < children.count; start = end) {
        while (end < children.count && children.items[end].function == children.items[start].function)
            end++;
        add_child(tree, id, children.items + start, end - start);
    }
    struct diff_node *node = &tree->nodes.items[id];
    node->first_child = first;
    node->child_count = (uint32_t)tree->nodes.count - first;
    node->expanded = true;
    return node;
}

const char *diff_tree_name(const struct diff_tree *tree, uint32_t node, bool full)
{
    if (!node)
        return "all";
    const struct diff_function *function = &tree->comparison->functions.items[tree->nodes.items[node].function];
    return full ? function->name : function->short_name;
}

struct lone_call {
    bool significant;
    double size;
    uint32_t node;
};

static int compare_lone_calls(const void *left, const void *right)
{
    const struct lone_call *a = left, *b = right;
    return COMPARE(b->significant, a->significant) ?: COMPARE(b->size, a->size) ?: COMPARE(a->node, b->node);
}

void diff_tree_lone_calls(struct diff_tree *tree, u32_vector *nodes)
{
    CLEANUP(vector_deinit) VECTOR(struct lone_call) found = {0};
    nodes->count = 0;
    vector_push(nodes, 0);
    while (nodes->count) {
        const struct diff_node *node = diff_tree_expand(tree, vector_pop(nodes));
        for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++) {
            const struct diff_change *total = &tree->nodes.items[child].total;
            if (diff_size(total) <= tree->comparison->costs->extent * LEAST_LONE_SHARE)
                continue;
            if (total->value[DIFF_BASE] && total->value[DIFF_NEW])
                vector_push(nodes, child);
            else
                vector_push(&found, {total->significant, diff_size(total), child});
        }
    }
    vector_sort(&found, compare_lone_calls);
    vector_for_each (call, &found)
        vector_push(nodes, call->node);
}

void diff_tree_path(const struct diff_tree *tree, uint32_t node, u32_vector *path)
{
    vector_resize(path, tree->nodes.items[node].depth);
    for (; node; node = tree->nodes.items[node].parent)
        path->items[tree->nodes.items[node].depth - 1] = node;
}
