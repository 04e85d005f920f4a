#include "tools/flamegraph/draw.h"

#include <math.h>

#include "base/number_format.h"

enum { PIECE_BYTES = 60 << 10 };

static int compare_names(const void *a, const void *b, void *tree)
{
    return slice_compare(name_tree_name(tree, ((const struct flame_box *)a)->node),
                         name_tree_name(tree, ((const struct flame_box *)b)->node));
}

/* A frame's own count lies to the left of its children. In a flame chart, each lies where its lines came. */
static double list_children(void *context, const struct flame_box *parent, flame_boxes *children)
{
    struct folded_tree *tree = context;
    const struct name_node *nodes = tree->stacks.nodes.items;
    const struct folded_counts *counts = tree->counts.items;
    size_t first = children->count;
    for (uint32_t id = nodes[parent->node].first_child; id; id = nodes[id].next_sibling)
        vector_push(children, {id, .start = counts[id].start, .width = counts[id].total});
    if (!tree->in_order && children->count - first > 1)
        qsort_r(children->items + first, children->count - first, sizeof *children->items, compare_names,
                &tree->stacks);
    double start = parent->start + counts[parent->node].self;
    for (size_t i = first; !tree->in_order && i < children->count; start += children->items[i++].width)
        children->items[i].start = start;
    return counts[parent->node].total;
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
    if (count < 999) /* as most are, and it needs no commas */
        buffer_append_u64(out, (uint64_t)nearbyint(count));
    else if (count < 1e19)
        buffer_append_string(out, format_count((uint64_t)nearbyint(count)).text);
    else
        buffer_printf(out, "%.0f", count);
}

static double change_of(const struct flamegraph *graph, const struct folded_tree *tree, uint32_t node)
{
    const struct folded_counts *counts = &tree->counts.items[node];
    return graph->negate ? counts->self_before - counts->self : counts->self - counts->self_before;
}

static void write_tooltip(const struct flamegraph *graph, const struct folded_tree *tree, const struct flame_box *box,
                          struct slice name, struct buffer *out)
{
    out->size = 0;
    buffer_append_slice(out, name);
    buffer_append_string(out, " (");
    append_count(out, box->width * graph->factor);
    buffer_append_char(out, ' ');
    buffer_append_string(out, graph->count_name);
    buffer_append_string(out, box->depth ? ", " : ", 100%");
    if (box->depth)
        append_percent(out, box->width / graph->total);
    if (box->depth && tree->differential) {
        double change = change_of(graph, tree, box->node);
        buffer_append_string(out, change > 0 ? "; +" : change < 0 ? "; -" : "; ");
        append_percent(out, change / graph->total);
    }
    buffer_append_char(out, ')');
}

static double largest_change(const struct flamegraph *graph, const struct folded_tree *tree)
{
    double largest = 1;
    for (uint32_t id = 0; tree->differential && id < tree->counts.count; id++)
        largest = fmax(largest, fabs(change_of(graph, tree, id)));
    return largest;
}

/* `known` holds 1 more than the name's colour, or 0. */
static uint32_t color_of(const struct flamegraph *graph, struct slice name, uint32_t *known)
{
    if (!*known || graph->palette->shading == SHADING_RANDOM)
        *known = 1 + palette_color(graph->palette, name);
    return *known - 1;
}

struct error *flamegraph_draw(const struct flamegraph *graph, const struct folded_tree *tree,
                              struct error *(*write)(struct slice text))
{
    CLEANUP(flame_graph_deinit) struct flame_graph layout = {0};
    flame_lay_out(&layout, &(struct flame_tree){(void *)tree, list_children, .is_placed = true},
                  &(struct flame_view){.width = graph->total, .least_width = graph->narrowest * graph->total});

    double full_change = largest_change(graph, tree);
    CLEANUP(buffer_deinit) struct buffer tooltip = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    AUTO_FREE uint32_t *colors = memory_new_array(uint32_t, tree->stacks.names.entries.count);
    struct flame_svg svg;
    flame_svg_begin(&svg, &graph->style, &layout, &out);
    vector_for_each (box, &layout.boxes) {
        struct slice name = box->node ? name_tree_name(&tree->stacks, box->node) : SLICE("all"),
                     shown = shown_name(name);
        const struct name_attribute *extra = name_attributes_find(graph->attributes, name);
        write_tooltip(graph, tree, box, shown, &tooltip);
        struct flame_frame frame = {
            .box = box,
            .color = slice_is(name, "--")  ? 0xa0a0a0
                     : slice_is(name, "-") ? 0xc8c8c8
                     : tree->differential  ? palette_change_color(change_of(graph, tree, box->node) / full_change)
                                           : color_of(graph, name, &colors[tree->stacks.nodes.items[box->node].name]),
            .name = shown,
            .label = shown,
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
