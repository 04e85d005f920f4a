#include "tools/flamegraph/draw.h"

#include <math.h>

#include "base/number_format.h"

enum { PIECE_BYTES = 60 << 10 };

struct placed_node {
    const struct folded_node *node;
    struct slice name;
    double start;
};

typedef VECTOR(struct placed_node) placed_nodes;

static int compare_names(const void *a, const void *b)
{
    return slice_compare(((const struct placed_node *)a)->name, ((const struct placed_node *)b)->name);
}

/* A frame's own count lies to the left of its children. */
static void place_children(const struct flamegraph *graph, const struct folded_tree *tree, struct placed_node parent,
                           placed_nodes *placed)
{
    size_t first = placed->count, kept = first;
    for (uint32_t id = parent.node->first_child; id; id = tree->nodes.items[id].next_sibling) {
        const struct folded_node *child = &tree->nodes.items[id];
        vector_push(placed, {child, string_table_get(&tree->names, child->name), child->start});
    }
    if (!tree->in_order && placed->count - first > 1)
        qsort(placed->items + first, placed->count - first, sizeof *placed->items, compare_names);
    double start = parent.start + parent.node->self;
    for (size_t at = first; at < placed->count; at++) {
        struct placed_node child = placed->items[at];
        child.start = tree->in_order ? child.start : start;
        start += child.node->total;
        if (child.node->total > 0 && child.node->total >= graph->narrowest * graph->total)
            placed->items[kept++] = child;
    }
    placed->count = kept;
}

/* Without the suffix that marks a kernel, waker, inlined or JIT frame. */
static struct slice shown_name(struct slice name)
{
    struct slice suffix = slice_skip(name, name.size - MIN(name.size, 4));
    bool is_marked = suffix.size == 4 && slice_starts_with(suffix, "_[") && suffix.data[3] == ']' && suffix.data[2] &&
                     strchr("kwij", suffix.data[2]);
    return is_marked ? slice_take(name, name.size - 4) : name;
}

static void append_percent(struct buffer *out, double share)
{
    int64_t hundredths = (int64_t)nearbyint(MIN(fabs(share), 1e12) * 1e4);
    buffer_append_i64(out, hundredths / 100);
    buffer_append(out, (const char[]){'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10), '%'}, 4);
}

static void append_count(struct buffer *out, double count)
{
    if (count < 1e19)
        buffer_append_string(out, format_count((uint64_t)nearbyint(count)).text);
    else
        buffer_printf(out, "%.0f", count);
}

static double change_of(const struct flamegraph *graph, const struct folded_node *node)
{
    return graph->negate ? node->self_before - node->self : node->self - node->self_before;
}

static void write_tooltip(const struct flamegraph *graph, const struct folded_tree *tree,
                          const struct placed_node *placed, struct buffer *out)
{
    const struct folded_node *node = placed->node;
    out->size = 0;
    buffer_append_slice(out, shown_name(placed->name));
    buffer_append_string(out, " (");
    append_count(out, (node->depth ? node->total : graph->total) * graph->factor);
    buffer_append_char(out, ' ');
    buffer_append_string(out, graph->count_name);
    buffer_append_string(out, node->depth ? ", " : ", 100%");
    if (node->depth)
        append_percent(out, node->total / graph->total);
    if (node->depth && tree->differential) {
        double change = change_of(graph, node);
        buffer_append_string(out, change > 0 ? "; +" : change < 0 ? "; -" : "; ");
        append_percent(out, change / graph->total);
    }
    buffer_append_char(out, ')');
}

static double largest_change(const struct flamegraph *graph, const struct folded_tree *tree)
{
    double largest = 1;
    for (size_t id = 0; tree->differential && id < tree->nodes.count; id++)
        largest = fmax(largest, fabs(change_of(graph, &tree->nodes.items[id])));
    return largest;
}

/* `known` is by name, and holds 1 more than each colour. */
static uint32_t color_of(const struct flamegraph *graph, const struct placed_node *placed, uint32_t *known)
{
    uint32_t *color = &known[placed->node->name];
    if (!*color || graph->palette->shading == SHADING_RANDOM)
        *color = 1 + palette_color(graph->palette, placed->name);
    return *color - 1;
}

struct error *flamegraph_draw(const struct flamegraph *graph, const struct folded_tree *tree,
                              struct error *(*write)(struct slice text))
{
    CLEANUP(vector_deinit) placed_nodes placed = {0};
    vector_push(&placed, {tree->nodes.items, SLICE("all"), 0});
    for (size_t next = 0; next < placed.count; next++)
        place_children(graph, tree, placed.items[next], &placed);

    double full_change = largest_change(graph, tree);
    CLEANUP(buffer_deinit) struct buffer tooltip = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    AUTO_FREE uint32_t *colors = memory_new_array(uint32_t, tree->names.entries.count);
    struct flame_svg svg;
    flame_svg_begin(&svg, &graph->style, vector_last(&placed)->node->depth + 1, &out);
    vector_for_each (each, &placed) {
        const struct name_attribute *extra = name_attributes_find(graph->attributes, each->name);
        write_tooltip(graph, tree, each, &tooltip);
        struct flame_frame frame = {
            .start = each->start / graph->total,
            .width = each->node->depth ? each->node->total / graph->total : 1,
            .depth = each->node->depth,
            .color = slice_is(each->name, "--")  ? 0xa0a0a0
                     : slice_is(each->name, "-") ? 0xc8c8c8
                     : tree->differential        ? palette_change_color(change_of(graph, each->node) / full_change)
                                                 : color_of(graph, each, colors),
            .name = shown_name(each->name),
            .label = shown_name(each->name),
            .tooltip = extra && extra->title.size ? extra->title : buffer_slice(&tooltip),
            .attributes = extra ? &extra->attributes : NULL,
        };
        flame_svg_add(&svg, &frame);
        if (out.size >= PIECE_BYTES) {
            TRY(write(buffer_slice(&out)));
            out.size = 0;
        }
    }
    flame_svg_end(&svg);
    return write(buffer_slice(&out));
}
