#include "render/svg/svg.h"

#include "base/hash.h"
#include "query/select/metric_format.h"
#include "render/svg/flame_svg.h"

/* The darkest and the lightest of each kind's shades, as in the viewer. */
static const uint32_t shades[FRAME_KIND_COUNT][2] = {
    [FRAME_KIND_USER] = {0xf0a23c, 0xf9cd6b},      [FRAME_KIND_LIBRARY] = {0x93bfe4, 0xa5cdeb},
    [FRAME_KIND_KERNEL] = {0xc482b4, 0xcb90b5},    [FRAME_KIND_JIT] = {0x45ba94, 0x54c0a8},
    [FRAME_KIND_SYNTHETIC] = {0xcfd2d6, 0xdcdee1},
};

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

static void add_frame(struct flame_svg *svg, const struct call_tree *tree, const struct flame_box *box, bool full_names,
                      struct buffer *tooltip)
{
    const struct query *query = tree->query;
    const struct call_node *node = &tree->nodes.items[box->node];
    struct slice name = slice_from_string(call_tree_name(tree, box->node, true));
    const char *module = node->kind == FRAME_KIND_SYNTHETIC ? "" : query_function_module(query, node->function);
    tooltip->size = 0;
    buffer_append_slice(tooltip, name);
    buffer_printf(tooltip, " (%s, %s)%s%s%s", format_metric(query->metric, node->total).text,
                  format_share(node->total, query->total, 2).text, node->inlined ? " inlined" : "",
                  *module ? " in " : "", module);
    flame_svg_add(svg, &(struct flame_frame){
                           .box = box,
                           .color = color_of(node, name),
                           .name = name,
                           .label = slice_from_string(call_tree_name(tree, box->node, full_names)),
                           .tooltip = buffer_slice(tooltip),
                       });
}

void svg_write(const struct query *query, const struct svg_options *options, struct buffer *out)
{
    static const struct svg_options defaults = {0};
    options = options ? options : &defaults;
    CLEANUP(call_tree_destroy_at)
    struct call_tree *tree = call_tree_create(query, &(struct call_tree_options){.by_thread = true});
    CLEANUP(flame_graph_deinit) struct flame_graph graph = {0};
    flame_lay_out_calls(&graph, tree, &(struct flame_view){PLAIN_FLAME_VIEW}, NULL);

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
    flame_svg_begin(&svg, &style, &graph, out);
    vector_for_each (box, &graph.boxes)
        add_frame(&svg, tree, box, options->full_names, &tooltip);
    flame_svg_end(&svg);
}
