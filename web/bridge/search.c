/* Finding calls in a tree: a search's matches, and the call that stands for a function. */
#include "node_path.h"
#include "views/flame.h"
#include "views/tree_search.h"

struct error *answer_search(struct result *result, const struct request *request, struct json *json)
{
    const struct function_set *matches;
    TRY(result_search(result, request, &matches));
    struct call_tree *tree = result_tree(result, request);
    uint32_t scope = node_path_nearest(tree, request, "scope");
    json_integer(json, "matched", matches ? call_tree_matched(tree, scope, matches) : 0);
    json_integer(json, "total", tree->nodes.items[scope].total);
    json_string(json, "scopeName", call_tree_name(tree, scope, false));
    return NULL;
}

static void write_place(struct json *json, struct call_tree *tree, uint32_t id)
{
    const struct call_node *node = &tree->nodes.items[id];
    json_bool(json, "found", id);
    node_path_write(json, "path", tree, id);
    json_integer(json, "function", node->function);
    json_integer(json, "depth", node->depth);
    struct flame_box box = flame_locate_call(tree, id);
    json_number(json, "start", box.start);
    json_number(json, "width", box.width);
    json_number(json, "extent", flame_locate_call(tree, 0).width);
}

struct error *answer_next_match(struct result *result, const struct request *request, struct json *json)
{
    const struct function_set *matches;
    TRY(result_search(result, request, &matches));
    struct call_tree *tree = result_tree(result, request);
    uint32_t scope = node_path_nearest(tree, request, "scope"), current = node_path_nearest(tree, request, "path");
    write_place(json, tree,
                matches ? tree_next_match(tree, matches, scope, current, request_flag(request, "backward")) : 0);
    return NULL;
}

struct error *answer_locate(struct result *result, const struct request *request, struct json *json)
{
    struct call_tree *tree = result_tree(result, request);
    function_id function = result_function(result, request, "function");
    CLEANUP(function_set_deinit) struct function_set wanted = {0};
    function_set_add(&wanted, tree->query, function);
    uint32_t id;
    if (!node_path_find(tree, request_text(request, "path"), &id) || tree->nodes.items[id].function != function)
        id = function ? tree_heaviest_match(tree, &wanted) : 0;
    write_place(json, tree, id);
    return NULL;
}
