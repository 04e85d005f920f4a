/* The part of a flame graph that is in view and wide enough to see. */
#include "views/flame.h"

#include "boxes.h"
#include "node_path.h"

/* The request's, or the span of the call that it names as "focus". */
static struct viewport find_viewport(struct call_tree *tree, const struct request *request)
{
    struct viewport viewport = viewport_read(request, flame_locate_call(tree, 0).width);
    uint32_t node = node_path_nearest(tree, request, "focus");
    struct flame_box focus = flame_locate_call(tree, node);
    if (node && focus.width) {
        viewport.pixel *= focus.width / (viewport.to - viewport.from);
        viewport.from = focus.start;
        viewport.to = focus.start + focus.width;
    }
    return viewport;
}

static void write_graph(struct box_writer *writer, const struct flame_graph *graph, const struct call_tree *tree,
                        bool full_names)
{
    vector_for_each (each, &graph->boxes) {
        const struct call_node *node = &tree->nodes.items[each->node];
        struct box box = {
            .parent = each->node ? (int64_t)each->parent : -1,
            .step = node_path_step(node),
            .start = each->start,
            .width = each->width,
            .flags = node->kind | (node->inlined ? BOX_INLINED : 0) | (each->matched ? BOX_MATCHED : 0),
            .merged_stacks = node->merged_stacks,
            .part = each->part,
            .excess = (double)node->total - each->width,
        };
        box_writer_add(writer, box, call_tree_name(tree, each->node, full_names));
    }
    vector_for_each (sliver, &graph->slivers) {
        uint32_t flags = tree->nodes.items[sliver->first_node].kind | BOX_SLIVER | (sliver->matched ? BOX_MATCHED : 0);
        box_writer_add(writer, (struct box){sliver->parent, 0, sliver->start, sliver->width, flags}, NULL);
    }
}

struct error *answer_flame(struct result *result, const struct request *request, struct json *json)
{
    struct call_tree *tree = result_tree(result, request);
    struct flame_marks marks = {.scope = node_path_nearest(tree, request, "scope")};
    if (*request_text(request, "part")) {
        struct result *part;
        TRY(result_for_metric(result, request_text(request, "part"), &part));
        marks.parts = result_tree(part, request);
    }
    /* The "search" method reports a bad regex; the graph is drawn all the same. */
    error_destroy(result_search(result, request, &marks.matches));

    struct viewport viewport = find_viewport(tree, request);
    struct flame_view view = {
        .least_width = viewport.pixel,
        .from = viewport.from,
        .to = viewport.to,
        .rows = MAX(viewport.rows, 1),
        .slivers = true,
    };
    CLEANUP(flame_graph_deinit) struct flame_graph graph = {0};
    flame_lay_out_calls(&graph, tree, &view, &marks);

    json_bool(json, "searching", marks.matches);
    struct box_writer writer;
    box_writer_begin(&writer, json, viewport);
    write_graph(&writer, &graph, tree, request_flag(request, "fullNames"));
    box_writer_end(&writer);
    return NULL;
}
