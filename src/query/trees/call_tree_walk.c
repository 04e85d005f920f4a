/* Reading a call tree. */
#include "query/trees/call_tree_state.h"

const char *call_tree_name(const struct call_tree *tree, uint32_t id, bool full)
{
    const struct call_node *node = &tree->nodes.items[id];
    const struct profile *profile = tree->query->profile;
    if (!id)
        return "all";
    if (node->thread)
        return profile_text(profile, profile->threads.items[node->thread].name);
    return full ? query_function_name(tree->query, node->function)
                : query_function_short_name(tree->query, node->function);
}

uint32_t call_tree_next(struct call_tree *tree, uint32_t top, uint32_t id, bool descend)
{
    if (descend && call_tree_expand(tree, id)->child_count)
        return tree->nodes.items[id].first_child;
    for (; id != top; id = tree->nodes.items[id].parent) {
        const struct call_node *parent = &tree->nodes.items[tree->nodes.items[id].parent];
        if (id + 1 < parent->first_child + parent->child_count)
            return id + 1;
    }
    return 0;
}

bool call_tree_append_path(const struct call_tree *tree, uint32_t id, struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector functions = {0};
    for (; id && !tree->nodes.items[id].thread; id = tree->nodes.items[id].parent) {
        if (tree->nodes.items[id].merged_stacks)
            return false;
        vector_push(&functions, tree->nodes.items[id].function);
    }
    if (tree->state->kind != CALL_TREE_TOP_DOWN || !functions.count)
        return false;
    for (size_t i = functions.count; i--;) {
        if (functions.count == 1 || i + 1 < functions.count)
            buffer_append_char(out, ';');
        query_append_pattern(tree->query, functions.items[i], out);
    }
    return true;
}

static bool is_match(const struct call_tree *tree, const struct function_set *functions, uint32_t trie_node)
{
    return !call_tree_is_thread(tree, trie_node) &&
           function_set_has(functions, tree->query->state->frame_keys[tree->state->trie->frames[trie_node]]);
}

static int64_t matched_downward(const struct call_tree *tree, const struct call_node *top,
                                const struct function_set *functions)
{
    const struct stack_trie *trie = tree->state->trie;
    int64_t matched = 0;
    for (uint32_t i = 0; i < top->member_count; i++) {
        uint32_t node = tree->state->members.items[top->first_member + i].node;
        for (uint32_t end = trie->ends[node]; node < end;) {
            bool matches = is_match(tree, functions, node);
            matched += matches ? stack_trie_total(trie, node).value : 0;
            node = matches ? trie->ends[node] : node + 1;
        }
    }
    return matched;
}

static const uint32_t *find_reach(const struct call_tree *tree, const struct function_set *functions)
{
    struct call_tree_state *state = tree->state;
    const struct stack_trie *trie = state->trie;
    bool same = state->reach && state->reach_functions.count == functions->ids.count;
    vector_for_each (function, &state->reach_functions)
        same = same && function_set_has(functions, *function);
    if (same)
        return state->reach;
    state->reach_functions.count = 0;
    vector_for_each (function, &functions->ids)
        vector_push(&state->reach_functions, *function);
    uint32_t *reach = state->reach = memory_resize(state->reach, trie->count, sizeof *reach);
    reach[0] = 0;
    for (uint32_t node = 1; node < trie->count; node++)
        reach[node] = reach[trie->parents[node]] ? reach[trie->parents[node]] + 1 : is_match(tree, functions, node);
    return reach;
}

/* A member counts if the outermost match in its stack is at least as far from its origin as `top` is. */
static int64_t matched_upward(const struct call_tree *tree, const struct call_node *top,
                              const struct function_set *functions)
{
    uint32_t wanted = 0;
    for (const struct call_node *node = top; node->depth && !node->thread; node = &tree->nodes.items[node->parent])
        wanted++;
    const uint32_t *reach = find_reach(tree, functions);
    int64_t matched = 0;
    for (uint32_t i = 0; i < top->member_count; i++) {
        struct member member = tree->state->members.items[top->first_member + i];
        if (reach[member.origin] >= MAX(wanted, 1))
            matched += call_tree_member_weight(tree->state, member).value;
    }
    return matched;
}

int64_t call_tree_matched(struct call_tree *tree, uint32_t id, const struct function_set *functions)
{
    const struct call_node *top = &tree->nodes.items[id];
    return tree->upward ? matched_upward(tree, top, functions) : matched_downward(tree, top, functions);
}
