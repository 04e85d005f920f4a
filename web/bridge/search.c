/* Finding calls in a tree: a search's matches, and the call that stands for a function. */
#include "methods.h"
#include "node_path.h"
#include "views/flame.h"

struct error *answer_search(struct result *result, const struct request *request, struct json *json)
{
    const struct function_set *matches;
    TRY(result_search(result, request, &matches));
    struct call_tree *tree = result_tree(result, request);
    uint32_t scope;
    node_path_find(tree, request_text(request, "scope"), &scope);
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

static bool is_match(const struct call_tree *tree, uint32_t id, const struct function_set *matches)
{
    return id && !tree->nodes.items[id].thread && function_set_has(matches, tree->nodes.items[id].function);
}

/* The next outermost match after `id` in the subtree of `scope`, to the right or the left; 0 at the end. */
static uint32_t walk_to_match(struct call_tree *tree, uint32_t scope, uint32_t id, const struct function_set *matches,
                              bool backward)
{
    for (bool descend = id == scope || !is_match(tree, id, matches);;) {
        const struct call_node *node = descend ? call_tree_expand(tree, id) : NULL;
        if (node && node->child_count) {
            id = node->first_child + (backward ? node->child_count - 1 : 0);
        } else {
            for (;; id = tree->nodes.items[id].parent) {
                if (id == scope)
                    return 0;
                const struct call_node *parent = &tree->nodes.items[tree->nodes.items[id].parent];
                if (id != parent->first_child + (backward ? 0 : parent->child_count - 1))
                    break;
            }
            id = backward ? id - 1 : id + 1;
        }
        if (is_match(tree, id, matches))
            return id;
        descend = call_tree_matched(tree, id, matches) != 0;
    }
}

static bool is_within(const struct call_tree *tree, uint32_t id, uint32_t ancestor)
{
    while (id && id != ancestor)
        id = tree->nodes.items[id].parent;
    return id == ancestor;
}

struct error *answer_next_match(struct result *result, const struct request *request, struct json *json)
{
    const struct function_set *matches;
    TRY(result_search(result, request, &matches));
    struct call_tree *tree = result_tree(result, request);
    uint32_t scope, current, next = 0;
    node_path_find(tree, request_text(request, "scope"), &scope);
    node_path_find(tree, request_text(request, "path"), &current);
    bool backward = request_flag(request, "backward");
    if (matches && is_match(tree, current, matches) && is_within(tree, current, scope))
        next = walk_to_match(tree, scope, current, matches, backward);
    if (matches && !next)
        next = walk_to_match(tree, scope, scope, matches, backward);
    write_place(json, tree, next);
    return NULL;
}

/* Goes down the branches that hold the most of the function, until it meets it. */
static uint32_t heaviest_call(struct call_tree *tree, function_id function)
{
    CLEANUP(function_set_deinit) struct function_set wanted = {0};
    function_set_add(&wanted, tree->query, function);
    for (uint32_t id = 0;;) {
        const struct call_node *node = call_tree_expand(tree, id);
        uint32_t child = node->first_child, end = child + node->child_count;
        int64_t most = 0;
        for (id = 0; child < end; child++) {
            if (tree->upward && is_match(tree, child, &wanted))
                return child;
            int64_t part = llabs(tree->nodes.items[child].total) > most ? call_tree_matched(tree, child, &wanted) : 0;
            if (llabs(part) > most)
                most = llabs(part), id = child;
        }
        if (!id || is_match(tree, id, &wanted))
            return id;
    }
}

struct error *answer_locate(struct result *result, const struct request *request, struct json *json)
{
    struct call_tree *tree = result_tree(result, request);
    function_id function = result_function(result, request, "function");
    uint32_t id;
    if (!node_path_find(tree, request_text(request, "path"), &id) || tree->nodes.items[id].function != function)
        id = function ? heaviest_call(tree, function) : 0;
    write_place(json, tree, id);
    return NULL;
}
