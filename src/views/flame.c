#include "views/flame.h"

#include <math.h>

#include "base/u64_map.h"

#define NO_PART UINT32_MAX

void flame_graph_deinit(struct flame_graph *graph)
{
    vector_deinit(&graph->boxes);
    vector_deinit(&graph->slivers);
}

/* Appends the children of `parent`, side by side from its left edge.
 *
 * A value below zero, as a difference of two profiles has, takes no width. It still lessens its callers' values, so
 * their other children may add up to more than they do. Those children then shrink to fit. A parent without a width
 * takes the one at which they need not. */
static void place_children(const struct flame_tree *tree, struct flame_box *parent, flame_boxes *children)
{
    size_t first = children->count;
    double whole = tree->list_children(tree->context, parent, children), sum = 0, start = parent->start;
    if (tree->is_placed)
        return;
    for (size_t i = first; i < children->count; i++)
        sum += MAX(children->items[i].width, 0);
    whole = MAX(whole, sum);
    if (!parent->width)
        parent->width = whole;
    for (size_t i = first; i < children->count; i++) {
        struct flame_box *child = &children->items[i];
        if (child->width <= 0)
            child->width = 0;
        else if (parent->width != whole) /* else whole values stay exact */
            child->width = parent->width * child->width / whole;
        child->start = start;
        start += child->width;
    }
}

static bool is_in_view(const struct flame_view *view, const struct flame_box *box)
{
    return box->width > 0 && (!view->to || (box->start < view->to && box->start + box->width > view->from));
}

static double rounded_width(const struct flame_box *box)
{
    return round(box->start + box->width) - round(box->start);
}

static bool is_wide_enough(const struct flame_view *view, const struct flame_box *box)
{
    return box->width >= view->least_width && (!view->whole_columns || rounded_width(box) > 0);
}

/* Keeps those of the last boxes, from `first` on, that the view shows. */
static void keep_visible(struct flame_graph *graph, const struct flame_view *view, uint32_t parent, size_t first)
{
    struct flame_box *boxes = graph->boxes.items;
    struct flame_sliver *sliver = NULL; /* that has room for the next narrow box */
    size_t kept = first;
    for (const struct flame_box *box = boxes + first; box < boxes + graph->boxes.count; box++) {
        if (!is_in_view(view, box))
            continue;
        if (is_wide_enough(view, box)) {
            boxes[kept++] = (struct flame_box){box->node, boxes[parent].depth + 1, parent, .start = box->start,
                                               .width = box->width};
            sliver = NULL;
        } else if (view->slivers) {
            if (!sliver || sliver->width >= view->least_width)
                vector_push(&graph->slivers, {.first_node = box->node, .parent = parent, .start = box->start});
            sliver = vector_last(&graph->slivers);
            sliver->last_node = box->node;
            sliver->width += box->width;
        }
    }
    graph->boxes.count = kept;
}

/* Makes the boxes the way from the root to `node`, with one in each row. */
static void set_path(flame_boxes *boxes, const struct flame_tree *tree, uint32_t node)
{
    uint32_t depth = 0;
    for (uint32_t id = node; id; id = tree->parent_of(tree->context, id))
        depth++;
    vector_resize(boxes, depth + 1);
    for (; depth; depth--, node = tree->parent_of(tree->context, node))
        boxes->items[depth] = (struct flame_box){node, depth, depth - 1};
    boxes->items[0] = (struct flame_box){0};
}

void flame_lay_out(struct flame_graph *graph, const struct flame_tree *tree, const struct flame_view *view)
{
    flame_boxes *boxes = &graph->boxes;
    set_path(boxes, tree, view->zoom);
    struct flame_box zoom = *vector_last(boxes);
    zoom.width = view->width;
    if (!zoom.width) {
        place_children(tree, &zoom, boxes);
        boxes->count = zoom.depth + 1;
    }
    vector_for_each (box, boxes)
        box->width = zoom.width;

    graph->slivers.count = 0;
    for (uint32_t next = zoom.depth; next < boxes->count; next++) {
        struct flame_box parent = boxes->items[next];
        if (view->rows && parent.depth + 1 >= view->rows)
            break;
        size_t first = boxes->count;
        place_children(tree, &parent, boxes);
        keep_visible(graph, view, next, first);
    }
    graph->rows = vector_last(boxes)->depth + 1;
    for (size_t i = 0; view->whole_columns && i < boxes->count; i++) {
        boxes->items[i].width = rounded_width(&boxes->items[i]);
        boxes->items[i].start = round(boxes->items[i].start);
    }
}

static double list_calls(void *context, const struct flame_box *parent, flame_boxes *children)
{
    struct call_tree *tree = context;
    const struct call_node *node = call_tree_expand(tree, parent->node);
    for (uint32_t id = node->first_child; id < node->first_child + node->child_count; id++)
        vector_push(children, {id, .width = (double)tree->nodes.items[id].total});
    return (double)node->total;
}

static uint32_t parent_of_call(const void *context, uint32_t node)
{
    return ((const struct call_tree *)context)->nodes.items[node].parent;
}

/* What a call has in common with the same one in another metric's tree. A thread's node stands for all threads of its
 * name, and which of them it gives depends on the metric. */
static uint64_t call_key(const struct call_tree *tree, uint32_t id)
{
    const struct call_node *node = &tree->nodes.items[id];
    return node->thread ? pack_ids(1, tree->query->profile->threads.items[node->thread].name) : node->function;
}

/* Follows the boxes in the second tree. Siblings' boxes are consecutive, so each node there is listed once. */
static void mark_parts(struct flame_graph *graph, const struct call_tree *tree, struct call_tree *parts)
{
    AUTO_FREE uint32_t *part_of_box = memory_new_array(uint32_t, graph->boxes.count);
    CLEANUP(u64_map_deinit) struct u64_map listed = {0}; /* by call_key(), the last node that had it */
    graph->boxes.items[0].part = parts->nodes.items[0].total;
    for (size_t i = 1; i < graph->boxes.count; i++) {
        struct flame_box *box = &graph->boxes.items[i];
        uint32_t parent = part_of_box[box->parent];
        if (parent != NO_PART && (i == 1 || box->parent != box[-1].parent)) {
            const struct call_node *node = call_tree_expand(parts, parent);
            for (uint32_t id = node->first_child; id < node->first_child + node->child_count; id++)
                u64_map_insert(&listed, call_key(parts, id))->value = id;
        }
        const struct u64_entry *found = u64_map_find(&listed, call_key(tree, box->node));
        bool exists = found && parts->nodes.items[found->value].parent == parent;
        part_of_box[i] = exists ? (uint32_t)found->value : NO_PART;
        box->part = exists ? parts->nodes.items[found->value].total : 0;
    }
}

static void mark_matches(struct flame_graph *graph, struct call_tree *tree, const struct flame_marks *marks)
{
    AUTO_FREE bool *in_scope = memory_new_array(bool, graph->boxes.count);
    for (size_t i = 0; i < graph->boxes.count; i++) {
        struct flame_box *box = &graph->boxes.items[i];
        const struct call_node *node = &tree->nodes.items[box->node];
        in_scope[i] = in_scope[box->parent] || box->node == marks->scope;
        box->matched = in_scope[i] && box->node && !node->thread && function_set_has(marks->matches, node->function);
    }
    vector_for_each (sliver, &graph->slivers)
        for (uint32_t id = sliver->first_node; in_scope[sliver->parent] && id <= sliver->last_node; id++)
            sliver->matched =
                sliver->matched || (tree->nodes.items[id].total > 0 && call_tree_matched(tree, id, marks->matches));
}

void flame_lay_out_calls(struct flame_graph *graph, struct call_tree *tree, const struct flame_view *view,
                         const struct flame_marks *marks)
{
    flame_lay_out(graph, &(struct flame_tree){tree, list_calls, parent_of_call}, view);
    if (marks && marks->parts)
        mark_parts(graph, tree, marks->parts);
    if (marks && marks->matches)
        mark_matches(graph, tree, marks);

    /* A sliver too faint to see is worth drawing only to show where a match is. */
    size_t kept = 0;
    vector_for_each (sliver, &graph->slivers)
        if (sliver->matched || sliver->width >= view->least_width / 2)
            graph->slivers.items[kept++] = *sliver;
    graph->slivers.count = kept;
}

struct flame_box flame_locate_call(struct call_tree *tree, uint32_t node)
{
    const struct flame_tree calls = {tree, list_calls, parent_of_call};
    CLEANUP(vector_deinit) flame_boxes path = {0};
    CLEANUP(vector_deinit) flame_boxes children = {0};
    set_path(&path, &calls, node);
    struct flame_box box = {0};
    place_children(&calls, &box, &children);
    for (size_t depth = 1; depth < path.count && box.width; depth++) {
        children.count = 0;
        place_children(&calls, &box, &children);
        box = children.items[path.items[depth].node - children.items[0].node];
    }
    return (struct flame_box){node, (uint32_t)path.count - 1, .start = box.start, .width = box.width};
}

struct diff_widths {
    struct diff_tree *tree;
    enum diff_side side;
};

static double diff_width(const struct diff_widths *widths, uint32_t node)
{
    const double *value = widths->tree->nodes.items[node].total.value;
    return widths->side == DIFF_SIDES ? value[DIFF_BASE] + value[DIFF_NEW] : value[widths->side];
}

static double list_changes(void *context, const struct flame_box *parent, flame_boxes *children)
{
    const struct diff_widths *widths = context;
    const struct diff_node *node = diff_tree_expand(widths->tree, parent->node);
    for (uint32_t id = node->first_child; id < node->first_child + node->child_count; id++)
        vector_push(children, {id, .width = diff_width(widths, id)});
    return diff_width(widths, parent->node);
}

static uint32_t parent_of_change(const void *context, uint32_t node)
{
    return ((const struct diff_widths *)context)->tree->nodes.items[node].parent;
}

void flame_lay_out_diff(struct flame_graph *graph, struct diff_tree *tree, enum diff_side widths,
                        const struct flame_view *view)
{
    flame_lay_out(graph, &(struct flame_tree){&(struct diff_widths){tree, widths}, list_changes, parent_of_change},
                  view);
}
