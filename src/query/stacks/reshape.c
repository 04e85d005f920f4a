#include "query/stacks/reshape.h"

#include "base/hash.h"

/* Gives MARK_SCRATCH to each node that has rows left at or below it, and returns how many of those show. */
static uint32_t mark_living(const struct stack_trie *trie, uint8_t *marks)
{
    const uint32_t *parents = trie->parents;
    uint32_t showing = 0;
    for (uint32_t node = trie->count; node-- > NO_STACK_NODE + 1;) {
        uint8_t mark = marks[node];
        mark |= (!(mark & MARK_DROPPED) & !weight_is_zero(stack_trie_self(trie, node))) * MARK_SCRATCH;
        marks[node] = mark;
        marks[parents[node]] |= mark & MARK_SCRATCH;
        showing += (mark & (MARK_SCRATCH | MARK_HIDDEN)) == MARK_SCRATCH;
    }
    marks[NO_STACK_NODE] = (marks[NO_STACK_NODE] & MARK_DROPPED) | MARK_SCRATCH;
    return showing + 1;
}

static void find_ends(struct stack_trie *trie)
{
    uint32_t *ends = trie->ends = memory_resize(NULL, trie->count, sizeof *ends);
    const uint32_t *parents = trie->parents;
    for (uint32_t node = 0; node < trie->count; node++)
        ends[node] = node + 1;
    for (uint32_t node = trie->count; node-- > 1;)
        ends[parents[node]] = MAX(ends[parents[node]], ends[node]);
}

/* Taking nodes out keeps the rest in depth-first order, so one pass does it. */
void stack_trie_prune(struct stack_trie *trie, const struct stack_trie *source, uint8_t *marks, struct weight *weights)
{
    const struct stack_trie from = *source;
    struct stack_trie to = {.count = 1 + mark_living(&from, marks), .keys = from.keys};
    to.parents = memory_new_array(uint32_t, to.count);
    to.frames = memory_new_array(uint32_t, to.count);
    to.before = memset(weights, 0, to.count * sizeof *to.before);
    uint32_t *places = to.places = memory_resize(NULL, from.count, sizeof *places);
    places[0] = NO_STACK_NODE;
    for (uint32_t node = 1, next = 1; node < from.count; node++) {
        uint8_t mark = marks[node];
        if (!(mark & MARK_SCRATCH)) {
            places[node] = NODE_DROPPED;
            continue;
        }
        uint32_t place = places[from.parents[node]] & ~NODE_DROPPED;
        if (!(mark & MARK_HIDDEN)) {
            to.parents[next] = place == NO_STACK_NODE ? 0 : place;
            to.frames[next] = from.frames[node];
            place = next++;
        }
        if (mark & MARK_DROPPED)
            place |= NODE_DROPPED;
        else
            weight_add(&to.before[place], stack_trie_self(&from, node));
        places[node] = place;
    }
    stack_trie_sum_weights(&to);
    find_ends(&to);
    *trie = to;
}

/* A call on the way from the root to the node in hand, with what leaving it must restore. */
struct entered_call {
    uint32_t end, key;
    uint32_t depth; /* in the collapsed stack */
    uint32_t replaced_node, replaced_depth;
    uint64_t path_hash;
};

struct folded_call {
    uint32_t node;
    uint64_t path_hash;
};

typedef VECTOR(struct folded_call) fold_vector;

/* Finds each node's parent in the collapsed trie. `stack` is the collapsed stack of the node in hand, by depth. A
 * recursive call overwrites the entry of the earlier one, and leaving it puts that back, so each node costs O(1). */
static void cut_back(const struct stack_trie *source, size_t key_count, uint32_t *parents, fold_vector *folds)
{
    const struct stack_trie from = *source;
    /* A function is in the collapsed stack if the depth where it was last put is still in use, and holds it. */
    AUTO_FREE uint32_t *depths = memory_new_array(uint32_t, key_count);
    CLEANUP(vector_deinit) u32_vector stack = {0};
    CLEANUP(vector_deinit) VECTOR(struct entered_call) open = {0};
    vector_push(&stack, 0);
    vector_push(&open, (struct entered_call){.end = from.count});
    for (uint32_t node = 1; node < from.count; node++) {
        while (vector_last(&open)->end <= node) {
            struct entered_call left = vector_pop(&open);
            stack.items[left.depth] = left.replaced_node;
            depths[left.key] = left.replaced_depth;
        }
        const struct entered_call *caller = vector_last(&open);
        uint32_t key = stack_trie_function(&from, node), depth = depths[key];
        uint64_t path_hash = hash_combine(caller->path_hash, key + 1);
        if (depth && depth <= caller->depth && stack_trie_function(&from, stack.items[depth]) == key)
            vector_push(folds, (struct folded_call){node, path_hash});
        else
            depth = caller->depth + 1;
        if (depth == stack.count)
            vector_push(&stack, 0);
        parents[node] = stack.items[depth - 1];
        vector_push(&open,
                    (struct entered_call){from.ends[node], key, depth, stack.items[depth], depths[key], path_hash});
        stack.items[depth] = node;
        depths[key] = depth;
    }
}

void stack_trie_collapse(struct stack_trie *trie, const struct stack_trie *source, size_t key_count,
                         struct weight *weights)
{
    const struct stack_trie from = *source;
    AUTO_FREE uint32_t *parents = memory_new_array(uint32_t, from.count);
    CLEANUP(vector_deinit) fold_vector folds = {0};
    cut_back(source, key_count, parents, &folds);
    stack_trie_arrange(trie, from.count, parents, from.frames);
    const uint32_t *places = trie->places;
    trie->keys = from.keys;
    trie->before = weights;
    for (uint32_t node = 0; node < from.count; node++)
        trie->before[places[node]] = stack_trie_self(&from, node);
    stack_trie_sum_weights(trie);
    trie->folds = folds.count ? memory_new_array(uint64_t, from.count) : NULL;
    vector_for_each (fold, &folds)
        trie->folds[places[fold->node]] = fold->path_hash | 1;
}
