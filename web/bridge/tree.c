/* A call tree as the rows of a table. */
#include "node_path.h"
#include "tables.h"
#include "views/trees.h"

enum { OUTLINE_DEPTH = 48, OUTLINE_PARTS = 10 };

/* Each path in "open" is open, and so is the way to it. Returns a flag for each node, which the caller frees. */
static bool *open_nodes(struct call_tree *tree, const struct request *request)
{
    CLEANUP(vector_deinit) u32_vector ends = {0};
    struct request rest = *request;
    for (const char *path; (path = request_next(&rest, "open"));) {
        uint32_t id;
        node_path_find(tree, path, &id);
        call_tree_expand(tree, id);
        vector_push(&ends, id);
    }
    bool *open = memory_new_array(bool, tree->nodes.count);
    open[0] = true;
    vector_for_each (end, &ends)
        for (uint32_t id = *end; !open[id]; id = tree->nodes.items[id].parent)
            open[id] = true;
    return open;
}

static void write_row(struct page_table *table, const struct call_tree *tree, uint32_t id, bool open, struct json *json)
{
    struct call_row row;
    struct view_table node = call_rows_of(table->top->report, tree, id, &row);
    json_begin_object(json, NULL);
    page_table_write_row(table, (struct row_ref){&node}, json);
    json_begin_object(json, "outline");
    node_path_write(json, "path", tree, id);
    json_unsigned(json, "depth", row.node.depth);
    json_bool(json, "hasChildren", row.node.has_children);
    json_bool(json, "open", open && row.node.has_children);
    json_end_object(json);
    json_end_object(json);
}

struct error *answer_tree_rows(struct result *result, const struct request *request, struct json *json)
{
    struct call_tree *tree = result_tree(result, request);
    uint32_t selected;
    if (!node_path_find(tree, request_text(request, "path"), &selected))
        selected = 0;
    AUTO_FREE bool *open = open_nodes(tree, request);

    CLEANUP(vector_deinit) u32_vector shown = {0};
    int64_t selected_row = -1;
    for (uint32_t id = 0; (id = call_tree_next(tree, 0, id, open[id]));) {
        if (id == selected)
            selected_row = (int64_t)shown.count;
        vector_push(&shown, id);
    }

    struct view_table columns = call_rows_empty(result_report(result, request), tree->upward);
    struct page_table table = {&columns};
    json_integer(json, "selected", selected_row);
    struct row_window window = begin_rows(request, shown.count, json);
    for (size_t row = window.first; row < window.end; row++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the window lies within the rows */
        write_row(&table, tree, shown.items[row], open[shown.items[row]], json);
    json_end_array(json);
    page_table_write_columns(&table, request, json);
    return NULL;
}

/* Follows the widest child, until a call's own cost outweighs it. */
static uint32_t hot_path_end(struct call_tree *tree, uint32_t id)
{
    for (;;) {
        const struct call_node *node = call_tree_expand(tree, id);
        if (!node->child_count || (id && tree->nodes.items[node->first_child].total < node->self))
            return id;
        id = node->first_child;
    }
}

struct error *answer_hot_path(struct result *result, const struct request *request, struct json *json)
{
    struct call_tree *tree = result_tree(result, request);
    uint32_t id = hot_path_end(tree, node_path_nearest(tree, request, "path"));
    node_path_write(json, "path", tree, id);
    json_integer(json, "function", tree->nodes.items[id].function);
    return NULL;
}

/* What to open at first: the way to each wide call of the user's own code, or else the hot path. */
struct error *answer_outline(struct result *result, const struct request *request, struct json *json)
{
    struct call_tree *tree = result_tree(result, request);
    bool any = false, wide = true;
    json_begin_array(json, "open");
    for (uint32_t id = 0; (id = call_tree_next(tree, 0, id, wide));) {
        const struct call_node *node = &tree->nodes.items[id];
        wide = node->depth < OUTLINE_DEPTH && node->total > MAX(tree->nodes.items[0].total, 0) / OUTLINE_PARTS;
        if (wide && node->kind == FRAME_KIND_USER && node->depth > 2) {
            node_path_write(json, NULL, tree, node->parent);
            any = true;
        }
    }
    if (!any) {
        uint32_t id = hot_path_end(tree, 0);
        while (tree->nodes.items[id].depth > OUTLINE_DEPTH)
            id = tree->nodes.items[id].parent;
        node_path_write(json, NULL, tree, id);
    }
    json_end_array(json);
    return NULL;
}
