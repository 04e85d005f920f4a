/* The differential flame graph. */
#include "render/diff/parts.h"
#include "render/svg/flame_svg.h"

enum { LEAST_FIGURE_PX = 100 };

/* As in web/src/style/diff.css. */
enum { NOISE = 0xdfe1e4, GROWN = 0xf0685a, SHRUNK = 0x5aa2ea, ADDED = 0xe860b0, REMOVED = 0x4cc3b0 };

static uint32_t tint(uint32_t color, double strength)
{
    uint32_t tinted = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        tinted |= (uint32_t)(0xff - (0xff - (color >> shift & 0xff)) * strength) << shift;
    return tinted;
}

static uint32_t color_of(const struct diff_change *change)
{
    if (!change->significant)
        return NOISE;
    if (!change->value[DIFF_BASE] || !change->value[DIFF_NEW])
        return tint(change->value[DIFF_NEW] ? ADDED : REMOVED, diff_strength(change) * 0.8);
    return tint(change->delta > 0 ? GROWN : SHRUNK, diff_strength(change));
}

static void add_box(struct flame_svg *svg, const struct diff_tree *tree, const struct flame_box *box, bool full_names)
{
    const struct comparison *comparison = tree->comparison;
    const struct diff_change *change = &tree->nodes.items[box->node].total;
    const char *name = diff_tree_name(tree, box->node, true);
    AUTO_FREE char *tooltip = string_printf(
        "%s (%s to %s: %s, %s%s)", name, diff_format_value(comparison, change->value[DIFF_BASE]).text,
        diff_format_value(comparison, change->value[DIFF_NEW]).text, diff_format_delta(comparison, change->delta).text,
        diff_format_relative(change).text, change->significant || !change->delta ? "" : ", within noise");
    bool with_figure = change->significant && box->width * PLAIN_FLAME_WIDTH_PX >= LEAST_FIGURE_PX;
    AUTO_FREE char *label = string_printf("%s%s%s", with_figure ? diff_format_relative(change).text : "",
                                          with_figure ? " " : "", diff_tree_name(tree, box->node, full_names));
    flame_svg_add(svg, &(struct flame_frame){
                           .box = box,
                           .color = color_of(change),
                           .name = slice_from_string(name),
                           .label = slice_from_string(label),
                           .tooltip = slice_from_string(tooltip),
                       });
}

struct error *diff_write_svg(const struct comparison *comparison, const struct diff_report_options *options,
                             struct buffer *out)
{
    static const struct flame_key keys[] = {{"grew", GROWN},      {"shrank", SHRUNK}, {"added", ADDED},
                                            {"removed", REMOVED}, {"noise", NOISE},   {0}};
    CLEANUP(diff_tree_destroy_at) struct diff_tree *tree = diff_tree_create(comparison, CALL_TREE_SELECTED);
    CLEANUP(flame_graph_deinit) struct flame_graph graph = {0};
    flame_lay_out_diff(&graph, tree, DIFF_SIDES, &(struct flame_view){PLAIN_FLAME_VIEW});

    CLEANUP(buffer_deinit) struct buffer verdict = {0};
    diff_append_verdict(comparison, &verdict);
    CLEANUP(buffer_deinit) struct buffer method = {0};
    buffer_append_string(&method, "Widths are the mean of both sides.");
    CLEANUP(owned_strings_clear) owned_strings notes = {0};
    diff_list_notes(comparison, &notes);
    vector_for_each (note, &notes)
        buffer_printf(&method, " %s", *note);
    AUTO_FREE char *title =
        string_printf("%.36s → %.36s", comparison->sides[DIFF_BASE].title, comparison->sides[DIFF_NEW].title);
    struct flame_style style = {
        .title = *comparison->sides[DIFF_BASE].title ? title : "Differential Flame Graph",
        .subtitle = buffer_string(&verdict),
        .notes = buffer_string(&method),
        .keys = keys,
        PLAIN_FLAME_STYLE,
        .icicle = tree->upward,
    };
    struct flame_svg svg;
    flame_svg_begin(&svg, &style, &graph, out);
    vector_for_each (box, &graph.boxes)
        add_box(&svg, tree, box, options->full_names);
    flame_svg_end(&svg);
    return NULL;
}
