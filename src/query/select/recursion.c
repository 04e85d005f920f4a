/* --collapse-recursion. A call of a function that its stack holds already becomes a sibling of the earlier call, so it
 * keeps its own line, and call trees merge the two. */
#include "query/select/query_state.h"

#include "base/hash.h"

/* A call on the way from the root to the node in hand, with what leaving it must restore. */
struct open_call {
    uint32_t end, key;
    uint32_t depth; /* in the collapsed stack */
    uint32_t replaced_node, replaced_depth;
    uint64_t path_hash;
};

struct fold {
    uint32_t node;
    uint64_t path_hash;
};

typedef VECTOR(struct fold) fold_vector;

static void cut_back(const struct query *query, uint32_t *parents, fold_vector *folds)
{
    const struct stack_trie flat = query->state->flat;
    const uint32_t *keys = query->state->frame_keys;
    /* A function is in the collapsed stack if the depth where it was last put is still in use, and holds it. */
    AUTO_FREE uint32_t *depths = memory_new_array(uint32_t, query->profile->functions.count);
    CLEANUP(vector_deinit) u32_vector stack = {0};
    CLEANUP(vector_deinit) VECTOR(struct open_call) open = {0};
    vector_push(&stack, 0);
    vector_push(&open, (struct open_call){.end = flat.count});
    for (uint32_t node = 1; node < flat.count; node++) {
        while (vector_last(&open)->end <= node) {
            struct open_call left = vector_pop(&open);
            stack.items[left.depth] = left.replaced_node;
            depths[left.key] = left.replaced_depth;
        }
        const struct open_call *caller = vector_last(&open);
        uint32_t key = keys[flat.frames[node]], depth = depths[key];
        uint64_t path_hash = hash_combine(caller->path_hash, key + 1);
        if (depth && depth <= caller->depth && keys[flat.frames[stack.items[depth]]] == key)
            vector_push(folds, (struct fold){node, path_hash});
        else
            depth = caller->depth + 1;
        if (depth == stack.count)
            vector_push(&stack, 0);
        parents[node] = stack.items[depth - 1];
        vector_push(&open, (struct open_call){flat.ends[node], key, depth, stack.items[depth], depths[key], path_hash});
        stack.items[depth] = node;
        depths[key] = depth;
    }
}

const struct stack_trie *query_shaped_trie(const struct query *query)
{
    struct query_state *state = query->state;
    if (!query->selection.collapse_recursion)
        return &state->flat;
    struct stack_trie *trie = &state->collapsed;
    if (trie->count)
        return trie;
    const struct stack_trie flat = state->flat;
    AUTO_FREE uint32_t *parents = memory_new_array(uint32_t, flat.count);
    CLEANUP(vector_deinit) fold_vector folds = {0};
    cut_back(query, parents, &folds);
    const uint32_t *places = state->collapsed_nodes = stack_trie_arrange(trie, flat.count, parents, flat.frames);
    trie->before = engine_take_weights(query->engine);
    for (uint32_t node = 0; node < flat.count; node++)
        trie->before[places[node]] = stack_trie_self(&flat, node);
    stack_trie_sum_weights(trie);
    trie->folds = folds.count ? memory_new_array(uint64_t, flat.count) : NULL;
    vector_for_each (fold, &folds)
        trie->folds[places[fold->node]] = fold->path_hash | 1;
    return trie;
}
