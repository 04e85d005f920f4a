#include "render/svg.h"

#include "base/hash.h"
#include "query/select/metric_format.h"
#include "query/trees/call_tree.h"
#include "render/flame_svg.h"

static const double narrowest_share = 0.1 / PLAIN_FLAME_WIDTH_PX;

/* The darkest and the lightest of each kind's shades, as in the viewer. */
static const uint32_t shades[FRAME_KIND_COUNT][2] = {
    [FRAME_KIND_USER] = {0xf0a23c, 0xf9cd6b},      [FRAME_KIND_LIBRARY] = {0x93bfe4, 0xa5cdeb},
    [FRAME_KIND_KERNEL] = {0xc482b4, 0xcb90b5},    [FRAME_KIND_JIT] = {0x45ba94, 0x54c0a8},
    [FRAME_KIND_SYNTHETIC] = {0xcfd2d6, 0xdcdee1},
};

struct placed_node {
    uint32_t id;
    double start, width;
};

typedef VECTOR(struct placed_node) placed_nodes;

static uint32_t blend(uint32_t from, uint32_t to, uint32_t percent)
{
    uint32_t color = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        color |= ((from >> shift & 0xff) * (100 - percent) + (to >> shift & 0xff) * percent) / 100 << shift;
    return color;
}

static uint32_t color_of(const struct call_node *node, struct slice name)
{
    uint32_t percent = (uint32_t)(hash_bytes(name.data, name.size) % 101);
    uint32_t color = blend(shades[node->kind][0], shades[node->kind][1], percent);
    return node->inlined ? blend(color, 0xffffff, 40) : color;
}

/* A negative value has no width. Where some make children outgrow their parent, the children shrink to fit. */
static void place_children(struct call_tree *tree, struct placed_node parent, placed_nodes *placed)
{
    const struct call_node *node = call_tree_expand(tree, parent.id);
    const struct call_node *children = &tree->nodes.items[node->first_child];
    double sum = 0, start = parent.start;
    for (uint32_t i = 0; i < node->child_count; i++)
        sum += (double)MAX(children[i].total, 0);
    for (uint32_t i = 0; sum > 0 && i < node->child_count; i++) {
        double width = parent.width * (double)MAX(children[i].total, 0) / MAX(sum, (double)node->total);
        if (width >= narrowest_share)
            vector_push(placed, {node->first_child + i, start, width});
        start += width;
    }
}

static void add_frame(struct flame_svg *svg, const struct call_tree *tree, struct placed_node placed, bool full_names,
                      struct buffer *tooltip)
{
    const struct query *query = tree->query;
    const struct call_node *node = &tree->nodes.items[placed.id];
    struct slice name = slice_from_string(call_tree_name(tree, placed.id, true));
    const char *module = node->kind == FRAME_KIND_SYNTHETIC ? "" : query_function_module(query, node->function);
    tooltip->size = 0;
    buffer_append_slice(tooltip, name);
    buffer_printf(tooltip, " (%s, %s)%s%s%s", format_metric(query->metric, node->total).text,
                  format_share(node->total, query->total, 2).text, node->inlined ? " inlined" : "",
                  *module ? " in " : "", module);
    flame_svg_add(svg, &(struct flame_frame){
                           .start = placed.start,
                           .width = placed.width,
                           .depth = node->depth,
                           .color = color_of(node, name),
                           .name = name,
                           .label = slice_from_string(call_tree_name(tree, placed.id, full_names)),
                           .tooltip = buffer_slice(tooltip),
                       });
}

void svg_write(const struct query *query, const struct svg_options *options, struct buffer *out)
{
    static const struct svg_options defaults = {0};
    options = options ? options : &defaults;
    CLEANUP(call_tree_destroy_at)
    struct call_tree *tree = call_tree_create(query, &(struct call_tree_options){.by_thread = true});
    CLEANUP(vector_deinit) placed_nodes placed = {0};
    vector_push(&placed, {.id = 0, .start = 0, .width = 1});
    for (size_t next = 0; next < placed.count; next++)
        place_children(tree, placed.items[next], &placed);

    const struct run *run = &query->profile->run;
    AUTO_FREE char *subtitle =
        string_printf("%s: %s in %s samples", query->metric->name, format_metric(query->metric, query->total).text,
                      format_count(query->samples).text);
    struct flame_style style = {
        .title = options->title ? options->title
                 : run->title   ? profile_text(query->profile, run->title)
                                : "Flame Graph",
        .subtitle = subtitle,
        PLAIN_FLAME_STYLE,
        .icicle = options->icicle || tree->upward,
    };
    struct flame_svg svg;
    CLEANUP(buffer_deinit) struct buffer tooltip = {0};
    flame_svg_begin(&svg, &style, tree->nodes.items[vector_last(&placed)->id].depth + 1, out);
    vector_for_each (each, &placed)
        add_frame(&svg, tree, *each, options->full_names, &tooltip);
    flame_svg_end(&svg);
}
