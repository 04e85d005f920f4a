#include "node_path.h"

/* A thread's node stands for all of its name, and which of them it gives depends on the selection. */
static bool is_step(const struct call_tree *tree, const struct call_node *node, bool is_thread, uint64_t id)
{
    const struct profile *profile = tree->query->profile;
    if (is_thread)
        return node->thread && id < profile->threads.count &&
               profile->threads.items[id].name == profile->threads.items[node->thread].name;
    return !node->thread && id < profile->functions.count &&
           node->function == query_function_id(tree->query, (function_id)id);
}

bool node_path_find(struct call_tree *tree, const char *path, uint32_t *node)
{
    *node = 0;
    struct slice rest = slice_from_string(path), step;
    while (slice_split(&rest, '.', &step)) {
        bool is_thread = slice_starts_with(step, "-");
        uint64_t id;
        if (!slice_to_u64(slice_skip(step, is_thread), 10, &id))
            return false;
        const struct call_node *parent = call_tree_expand(tree, *node);
        uint32_t child = parent->first_child, end = child + parent->child_count;
        while (child < end && !is_step(tree, &tree->nodes.items[child], is_thread, id))
            child++;
        if (child == end)
            return false;
        *node = child;
    }
    return true;
}

uint32_t node_path_nearest(struct call_tree *tree, const struct request *request, const char *key)
{
    uint32_t node;
    node_path_find(tree, request_text(request, key), &node);
    return node;
}

void node_path_nodes(const struct call_tree *tree, uint32_t node, u32_vector *nodes)
{
    vector_resize(nodes, tree->nodes.items[node].depth);
    for (size_t at = nodes->count; at; node = tree->nodes.items[node].parent)
        nodes->items[--at] = node;
}

void node_path_write(struct json *json, const char *key, const struct call_tree *tree, uint32_t node)
{
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    node_path_nodes(tree, node, &nodes);
    json_begin_raw(json, key);
    buffer_append_char(json->out, '"');
    for (size_t i = 0; i < nodes.count; i++) {
        if (i)
            buffer_append_char(json->out, '.');
        buffer_append_i64(json->out, node_path_step(&tree->nodes.items[nodes.items[i]]));
    }
    buffer_append_char(json->out, '"');
}
