/* All that is known of one frame. */
#include "node_path.h"

/* The names from the outermost caller to the node, whichever way the tree grows. */
static void write_stack(struct json *json, const struct call_tree *tree, uint32_t node)
{
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    node_path_nodes(tree, node, &nodes);
    json_begin_array(json, "stack");
    for (size_t i = 0; i < nodes.count; i++)
        json_string(json, NULL, call_tree_name(tree, nodes.items[tree->upward ? nodes.count - 1 - i : i], true));
    json_end_array(json);
}

/* What the frame's actions need. A pattern is empty where there is none. */
static void write_actions(struct json *json, struct result *result, const struct request *request, function_id function)
{
    struct call_tree *tree = result_tree(result, request);
    uint32_t node;
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    if (!node_path_find(tree, request_text(request, "path"), &node))
        node = 0;
    if (node && function)
        call_tree_append_path(tree, node, &pattern);
    json_slice(json, "thisCall", buffer_slice(&pattern));
    pattern.size = 0;
    if (function)
        query_append_pattern(result->query, function, &pattern);
    json_slice(json, "everyCall", buffer_slice(&pattern));
    write_stack(json, tree, node);
}

struct error *answer_frame(struct result *result, const struct request *request, struct json *json)
{
    const struct query *query = result->query;
    function_id id = result_function(result, request, "function");
    const struct function *function = &query->profile->functions.items[id];
    json_integer(json, "function", id);
    json_string(json, "name", query_function_name(query, id));
    json_string(json, "shortName", query_function_short_name(query, id));
    json_string(json, "module", query_function_module(query, id));
    json_slice(json, "file", profile_slice(query->profile, function->file));
    json_integer(json, "line", function->line);
    if (request_flag(request, "actions"))
        write_actions(json, result, request, id);
    return NULL;
}
