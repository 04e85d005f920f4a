/* A node of the tree stands for some nodes of the query's trie, its members, which have the same functions on the way
 * to them. Expanding it gathers the members' children, or going up their parents, and groups those by function with a
 * counting sort. So the tree is never built whole, and costs only the trie nodes under what is shown. */
#include "query/trees/call_tree.h"

#include "base/u64_map.h"

/* A node of the trie that a node of the tree stands for. Going up, it carries the weight of `origin`, where it set
 * out; it moves on when its tree node is expanded, and children share out their parent's range of members. */
struct tree_member {
    uint32_t node, origin;
};

/* A child in the making. */
struct sibling {
    struct weight total, self;
    const char *name; /* only where the order needs it */
    int64_t rank;
    uint32_t key, member_count, next_member;
    bool outlined, has_children;
};

struct call_tree_state {
    const struct stack_trie *trie;
    enum call_tree_kind kind;
    bool by_name, by_thread;
    const uint32_t *frame_keys;
    uint32_t *aliased_keys;
    VECTOR(struct tree_member) members;

    /* Scratch, for expanding. */
    VECTOR(struct tree_member) gathered;
    u32_vector gathered_keys;
    VECTOR(struct sibling) siblings;
    uint32_t *sibling_of_key; /* its index plus 1 */

    /* For call_tree_matched(), going up: how many frames lead from each trie node to its outermost match, with both
     * ends, or 0; and the functions that were looked for. */
    uint32_t *reach;
    u32_vector reach_functions;
};

static bool is_thread_node(const struct call_tree *tree, uint32_t trie_node)
{
    return tree->state->trie->frames[trie_node] >= tree->query->frames->count;
}

static struct weight member_weight(const struct call_tree_state *state, struct tree_member member)
{
    return state->kind == CALL_TREE_BOTTOM_UP ? stack_trie_self(state->trie, member.origin)
                                              : stack_trie_total(state->trie, member.origin);
}

static void gather(struct call_tree_state *state, uint32_t node, uint32_t origin)
{
    vector_push(&state->gathered, (struct tree_member){node, origin});
}

static void gather_callees(struct call_tree_state *state, uint32_t caller)
{
    const struct stack_trie *trie = state->trie;
    for (uint32_t node = caller + 1; node < trie->ends[caller]; node = trie->ends[node])
        if (!weight_is_zero(stack_trie_total(trie, node)))
            gather(state, node, node);
}

static void gather_leaves(struct call_tree *tree)
{
    const struct stack_trie *trie = tree->state->trie;
    for (uint32_t top = 1; top < trie->count; top = trie->ends[top]) {
        bool is_thread = is_thread_node(tree, top);
        for (uint32_t node = top; node < trie->ends[top]; node++)
            if (!weight_is_zero(stack_trie_self(trie, node)))
                gather(tree->state, is_thread ? top : node, node);
    }
}

static void gather_outermost(struct call_tree *tree, const struct function_set *functions)
{
    const struct stack_trie *trie = tree->state->trie;
    for (uint32_t node = 1; node < trie->count;) {
        if (!function_set_has(functions, stack_trie_function(trie, node))) {
            node++;
            continue;
        }
        if (!weight_is_zero(stack_trie_total(trie, node)))
            gather(tree->state, node, node);
        node = trie->ends[node];
    }
}

/* The caller of a trie node, or 0. */
static uint32_t caller_of(const struct call_tree *tree, uint32_t node)
{
    uint32_t parent = tree->state->trie->parents[node];
    return tree->state->by_thread && parent && is_thread_node(tree, parent) ? 0 : parent;
}

/* Members whose stack ends here move to the back of the range. */
static void gather_callers(struct call_tree *tree, const struct call_node *node)
{
    struct tree_member *members = tree->state->members.items + node->first_member;
    for (uint32_t i = node->member_count, ended = i; i--;) {
        uint32_t next = node->thread ? members[i].origin : caller_of(tree, members[i].node);
        if (next)
            gather(tree->state, next, members[i].origin);
        else
            members[--ended] = members[i];
    }
}

static const char *key_name(const struct call_tree *tree, uint32_t key)
{
    const struct profile *profile = tree->query->profile;
    if (key < tree->query->functions->count)
        return query_function_name(tree->query, key);
    return profile_text(profile, profile->threads.items[key - tree->query->functions->count].name);
}

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return COMPARE(b->rank, a->rank) ?: strcmp(a->name, b->name) ?: COMPARE(a->key, b->key);
}

static void add_to_sibling(const struct call_tree *tree, struct sibling *sibling, struct tree_member member)
{
    const struct stack_trie *trie = tree->state->trie;
    struct weight total = member_weight(tree->state, member), self = {0};
    if (!tree->upward)
        self = stack_trie_self(trie, member.node);
    else if (!is_thread_node(tree, member.node) && !caller_of(tree, member.node))
        self = total;
    weight_add(&sibling->total, total);
    weight_add(&sibling->self, self);
    sibling->has_children |= !weight_is_zero(weight_minus(total, self));
    sibling->outlined = sibling->outlined || !tree->query->frames->inlined[trie->frames[member.node]];
    sibling->member_count++;
}

/* Groups what was gathered by function, into sorted siblings. */
static void find_siblings(struct call_tree *tree)
{
    struct call_tree_state *state = tree->state;
    state->siblings.count = state->gathered_keys.count = 0;
    vector_for_each (member, &state->gathered) {
        __builtin_prefetch(&state->trie->before[member->origin]);
        __builtin_prefetch(&state->trie->parents[member->node]);
        vector_push(&state->gathered_keys, state->frame_keys[state->trie->frames[member->node]]);
    }
    for (size_t i = 0; i < state->gathered.count; i++) {
        uint32_t key = state->gathered_keys.items[i];
        if (!state->sibling_of_key[key]) {
            vector_push(&state->siblings, (struct sibling){.key = key});
            state->sibling_of_key[key] = (uint32_t)state->siblings.count;
        }
        add_to_sibling(tree, &state->siblings.items[state->sibling_of_key[key] - 1], state->gathered.items[i]);
    }
    if (state->siblings.count < 2)
        return;
    vector_for_each (sibling, &state->siblings) {
        sibling->name = key_name(tree, sibling->key);
        sibling->rank = state->by_name ? 0 : sibling->total.value;
    }
    vector_sort(&state->siblings, compare_siblings);
    for (size_t i = 0; i < state->siblings.count; i++)
        state->sibling_of_key[state->siblings.items[i].key] = (uint32_t)i + 1;
}

static uint32_t count_folds(const struct call_tree_state *state, const struct call_node *node)
{
    CLEANUP(u64_map_deinit) struct u64_map distinct = {0};
    for (uint32_t i = 0; i < node->member_count; i++) {
        uint64_t fold = state->trie->folds[state->members.items[node->first_member + i].node];
        if (fold)
            u64_map_insert(&distinct, fold);
    }
    return (uint32_t)distinct.count;
}

static struct call_node make_node(const struct call_tree *tree, uint32_t parent, const struct sibling *sibling)
{
    uint32_t function_count = tree->query->functions->count;
    function_id function = sibling->key < function_count ? sibling->key : 0;
    return (struct call_node){
        .total = sibling->total.value,
        .self = sibling->self.value,
        .total_samples = sibling->total.samples,
        .self_samples = sibling->self.samples,
        .parent = parent,
        .depth = tree->nodes.items[parent].depth + 1,
        .function = function,
        .thread = sibling->key < function_count ? 0 : sibling->key - function_count,
        .first_member = sibling->next_member - sibling->member_count,
        .member_count = sibling->member_count,
        .kind = (uint8_t)query_function_kind(tree->query, function),
        .inlined = !sibling->outlined,
        .has_children = sibling->has_children,
    };
}

/* Turns what was gathered into the children of `parent`. */
static void add_children(struct call_tree *tree, uint32_t parent)
{
    struct call_tree_state *state = tree->state;
    find_siblings(tree);
    uint32_t place = tree->nodes.items[parent].first_member;
    if (!tree->upward || !parent) {
        place = (uint32_t)state->members.count;
        vector_resize(&state->members, place + state->gathered.count);
    }
    vector_for_each (sibling, &state->siblings) {
        sibling->next_member = place;
        place += sibling->member_count;
    }
    for (size_t i = 0; i < state->gathered.count; i++) {
        struct sibling *sibling = &state->siblings.items[state->sibling_of_key[state->gathered_keys.items[i]] - 1];
        state->members.items[sibling->next_member++] = state->gathered.items[i];
    }
    state->gathered.count = 0;

    tree->nodes.items[parent].first_child = (uint32_t)tree->nodes.count;
    tree->nodes.items[parent].child_count = (uint32_t)state->siblings.count;
    tree->nodes.items[parent].expanded = true;
    vector_for_each (sibling, &state->siblings) {
        state->sibling_of_key[sibling->key] = 0;
        struct call_node child = make_node(tree, parent, sibling);
        if (state->trie->folds)
            child.merged_stacks = count_folds(state, &child);
        vector_push(&tree->nodes, child);
    }
}

const struct call_node *call_tree_expand(struct call_tree *tree, uint32_t id)
{
    struct call_node *node = &tree->nodes.items[id];
    if (node->expanded || !node->has_children) {
        node->expanded = true;
        return node;
    }
    if (tree->upward)
        gather_callers(tree, node);
    for (uint32_t i = 0; !tree->upward && i < node->member_count; i++)
        gather_callees(tree->state, tree->state->members.items[node->first_member + i].node);
    add_children(tree, id);
    return &tree->nodes.items[id];
}

void call_tree_discard_below(struct call_tree *tree, uint32_t id)
{
    struct call_node *node = &tree->nodes.items[id];
    if (node->child_count) {
        if (!tree->upward)
            tree->state->members.count = tree->nodes.items[node->first_child].first_member;
        tree->nodes.count = node->first_child;
    }
    node->first_child = node->child_count = 0;
    node->expanded = true;
}

static void add_root(struct call_tree *tree, const struct function_set *functions)
{
    struct call_tree_state *state = tree->state;
    if (state->kind == CALL_TREE_TOP_DOWN)
        gather_callees(state, 0);
    else if (state->kind == CALL_TREE_BOTTOM_UP)
        gather_leaves(tree);
    else
        gather_outermost(tree, functions);
    vector_push(&tree->nodes, (struct call_node){.kind = FRAME_KIND_SYNTHETIC});
    add_children(tree, 0);
    struct call_node *root = tree->nodes.items;
    root->member_count = (uint32_t)state->members.count;
    root->has_children = root->child_count;
    vector_for_each (sibling, &state->siblings) {
        root->total += sibling->total.value;
        root->total_samples += sibling->total.samples;
    }
}

static void use_aliases(struct call_tree *tree, const function_id *aliases)
{
    const struct frame_table *frames = tree->query->frames;
    size_t count = frames->count + tree->query->profile->threads.count;
    struct call_tree_state *state = tree->state;
    state->aliased_keys = memory_new_array(uint32_t, count);
    for (uint32_t frame = 0; frame < count; frame++) {
        uint32_t key = state->frame_keys[frame];
        state->aliased_keys[frame] = frame < frames->count ? aliases[key] : key;
    }
    state->frame_keys = state->aliased_keys;
}

struct call_tree *call_tree_create(const struct query *query, const struct call_tree_options *options)
{
    enum call_tree_kind kind = options->kind;
    if (kind == CALL_TREE_SELECTED)
        kind = query->selection.invert ? CALL_TREE_BOTTOM_UP : CALL_TREE_TOP_DOWN;
    bool by_thread = options->by_thread && !query->selection.merge_threads &&
                     (kind == CALL_TREE_TOP_DOWN || kind == CALL_TREE_BOTTOM_UP);
    struct call_tree *tree = memory_new(struct call_tree);
    tree->query = query;
    tree->upward = kind == CALL_TREE_BOTTOM_UP || kind == CALL_TREE_CALLERS;
    tree->state = memory_new(struct call_tree_state);
    *tree->state = (struct call_tree_state){
        .trie = by_thread ? query_threaded_trie(query) : query_shaped_trie(query),
        .kind = kind,
        .by_name = options->by_name,
        .by_thread = by_thread,
        .frame_keys = query->trie.keys,
        .sibling_of_key = memory_new_array(uint32_t, query->profile->functions.count + query->profile->threads.count),
    };
    if (options->aliases)
        use_aliases(tree, options->aliases);
    add_root(tree, options->functions);
    return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
    if (!tree)
        return;
    struct call_tree_state *state = tree->state;
    vector_deinit(&state->members);
    vector_deinit(&state->gathered);
    vector_deinit(&state->gathered_keys);
    vector_deinit(&state->siblings);
    vector_deinit(&state->reach_functions);
    memory_free(state->reach);
    memory_free(state->sibling_of_key);
    memory_free(state->aliased_keys);
    memory_free(state);
    vector_deinit(&tree->nodes);
    memory_free(tree);
}

void call_tree_destroy_at(struct call_tree **tree)
{
    call_tree_destroy(*tree);
    *tree = NULL;
}

const char *call_tree_name(const struct call_tree *tree, uint32_t id, bool full)
{
    const struct call_node *node = &tree->nodes.items[id];
    if (!id)
        return "all";
    if (node->thread)
        return key_name(tree, tree->query->functions->count + node->thread);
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
    return !is_thread_node(tree, trie_node) &&
           function_set_has(functions, tree->query->trie.keys[tree->state->trie->frames[trie_node]]);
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
        struct tree_member member = tree->state->members.items[top->first_member + i];
        if (reach[member.origin] >= MAX(wanted, 1))
            matched += member_weight(tree->state, member).value;
    }
    return matched;
}

int64_t call_tree_matched(struct call_tree *tree, uint32_t id, const struct function_set *functions)
{
    const struct call_node *top = &tree->nodes.items[id];
    return tree->upward ? matched_upward(tree, top, functions) : matched_downward(tree, top, functions);
}
