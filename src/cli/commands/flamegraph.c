#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "console/console.h"
#include "console/progress_line.h"
#include "options/command.h"
#include "options/input_options.h"
#include "tools/flamegraph/draw.h"

/* As flamegraph.pl exits: with Perl's status for dying, and with 2 where there is nothing to draw. */
enum { EXIT_DIED = 255, EXIT_NO_STACKS = 2 };

enum { SIDE_FILE_LIMIT = 1 << 30 };

static const char palette_path[] = "palette.map";

struct flamegraph_settings {
    struct flame_style style;
    const char *count_name, *min_width, *colors, *background, *attributes_path;
    double total, factor;
    bool hash, random, keeps_palette, reverse, flame_chart, negate;
};

#define AT(field) offsetof(struct flamegraph_settings, field)

static const struct option_spec options[] = {
    {"title", 0, "TEXT", "the heading", option_store_string, AT(style.title)},
    {"subtitle", 0, "TEXT", "a second heading", option_store_string, AT(style.subtitle)},
    {"width", 0, "PIXELS", "of the image (1200)", option_store_integer, AT(style.width_px), .minimum = 21,
     .maximum = 10000000},
    {"height", 0, "PIXELS", "of a frame (16)", option_store_integer, AT(style.frame_height_px), .minimum = 1,
     .maximum = 10000},
    {"minwidth", 0, "PIXELS|N%", "leave out narrower frames (0.1)", option_store_string, AT(min_width)},
    {"fonttype", 0, "FONT", "the font (Verdana)", option_store_string, AT(style.font)},
    {"fontsize", 0, "PIXELS", "its size (12)", option_store_number, AT(style.font_size_px)},
    {"fontwidth", 0, "RATIO", "a letter's average width, to its size (0.59)", option_store_number,
     AT(style.font_width)},
    {"countname", 0, "TEXT", "what the counts are (samples)", option_store_string, AT(count_name)},
    {"nametype", 0, "TEXT", "what the names are (Function:)", option_store_string, AT(style.name_type)},
    {"nameattr", 0, "FILE", "links and other attributes for frames, by name", option_store_string, AT(attributes_path)},
    {"colors", 0, "PALETTE", "the frames' colours", option_store_string, AT(colors), palette_names},
    {"bgcolors", 0, "COLOR", "the background: yellow, blue, green, grey or #rrggbb", option_store_string,
     AT(background)},
    {"notes", 0, "TEXT", "keep this text in the file", option_store_string, AT(style.notes)},
    {"encoding", 0, "NAME", "the encoding of the input and the image (UTF-8)", option_store_string, AT(style.encoding)},
    {"factor", 0, "NUMBER", "multiply the counts shown", option_store_number, AT(factor)},
    {"total", 0, "NUMBER", "the count that fills the width", option_store_number, AT(total)},
    {"hash", 0, NULL, "give like shades to names that start alike", option_store_true, AT(hash)},
    {"random", 0, NULL, "choose shades at random", option_store_true, AT(random)},
    {"cp", 0, NULL, "keep each name's colour in ./palette.map", option_store_true, AT(keeps_palette)},
    {"reverse", 0, NULL, "merge stacks from the leaf", option_store_true, AT(reverse)},
    {"inverted", 0, NULL, "put the root on top", option_store_true, AT(style.icicle)},
    {"flamechart", 0, NULL, "keep the order of the input", option_store_true, AT(flame_chart)},
    {"negate", 0, NULL, "swap red and blue in a differential graph", option_store_true, AT(negate)},
    {0},
};

static struct error *parse_min_width(const struct flamegraph_settings *settings, double *share)
{
    char *end;
    double number = strtod(settings->min_width, &end);
    if (end == settings->min_width || !(number >= 0) || (*end && strcmp(end, "%") != 0))
        return error_create(ERROR_USAGE, "--minwidth: '%s' is not a number of pixels or a percentage",
                            settings->min_width);
    *share = number / (*end ? 100 : (double)(settings->style.width_px - 2 * (int64_t)FLAME_MARGIN_PX));
    return NULL;
}

static struct error *check_encoding(const char **encoding)
{
    const char *name = *encoding;
    if (!name || strcasecmp(name, "UTF-8") == 0 || strcasecmp(name, "utf8") == 0)
        *encoding = NULL;
    else if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-")])
        return error_create(ERROR_USAGE, "--encoding: '%s' is not the name of an encoding", name);
    return NULL;
}

static struct error *prepare_style(const struct flamegraph_settings *settings, struct flamegraph *graph)
{
    struct flame_style *style = &graph->style;
    *style = settings->style;
    if (!(style->font_size_px > 0 && style->font_size_px <= 10000 && style->font_width > 0 && style->font_width <= 100))
        return error_create(ERROR_USAGE, "--fontsize must lie between 0 and 10,000, and --fontwidth between 0 and 100");
    if (settings->factor <= 0)
        return error_create(ERROR_USAGE, "--factor must be above 0");
    if (!style->title || !*style->title)
        style->title = settings->flame_chart ? "Flame Chart" : style->icicle ? "Icicle Graph" : "Flame Graph";
    if (style->subtitle && !*style->subtitle)
        style->subtitle = NULL;
    TRY(check_encoding(&style->encoding));
    TRY(parse_min_width(settings, &graph->narrowest));
    return error_wrap(
        palette_background(settings->colors, settings->background, &style->background_top, &style->background_bottom),
        "--bgcolors");
}

static struct error *load_palette(struct palette *palette)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (access(palette_path, F_OK) == 0 || errno != ENOENT)
        TRY(file_read(palette_path, SIDE_FILE_LIMIT, &text));
    return error_wrap(palette_load(palette, buffer_slice(&text)), "cannot read %s", palette_path);
}

static struct error *save_palette(const struct palette *palette)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    palette_save(palette, &text);
    return file_write_public(palette_path, buffer_slice(&text));
}

/* A file that cannot be read is a warning, and the others are drawn. Returns the unit of the counts, or NULL. */
static char *read_files(const struct invocation *invocation, struct folded_tree *tree)
{
    char *unit = NULL;
    for (size_t i = 0; i < MAX(invocation->operand_count, 1); i++) {
        CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
        progress_line_show();
        struct error *error =
            folded_tree_read(tree, invocation->operand_count ? invocation->operands[i] : "-", &warnings, &unit);
        progress_line_hide();
        console_warn_error(error);
        input_print_warnings(&warnings);
    }
    folded_tree_finish(tree);
    return unit;
}

/* Scripts that show the output whatever the status get an image that says what went wrong. */
static struct error *report_no_stacks(struct invocation *invocation, struct flame_style style)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    struct flame_svg svg;
    style.title = "ERROR: No valid input provided.";
    flame_svg_begin(&svg, &style, &(struct flame_graph){0}, &out);
    flame_svg_end(&svg);
    invocation->status = EXIT_NO_STACKS;
    TRY(console_write(STDOUT_FILENO, buffer_slice(&out)));
    return error_advise(error_create(ERROR_BAD_INPUT, "no stack counts found"),
                        "Give lines such as `main;parse;read 12`, as `sear collapse` writes them.");
}

static struct error *write_output(struct slice text)
{
    return console_write(STDOUT_FILENO, text);
}

static struct error *draw(struct invocation *invocation, struct flamegraph *graph)
{
    const struct flamegraph_settings *settings = invocation->settings;
    CLEANUP(folded_tree_deinit)
    struct folded_tree tree = {.reversed = settings->reverse,
                               .in_order = settings->flame_chart,
                               .marks_wakers = strcmp(settings->colors, "chain") == 0};
    folded_tree_init(&tree);
    AUTO_FREE char *unit = read_files(invocation, &tree);
    double total = tree.counts.items[0].total;
    if (total <= 0)
        return report_no_stacks(invocation, graph->style);
    if (settings->total && settings->total < total)
        console_warn("--total %.15g is less than the actual total, %.15g, so it is ignored", settings->total, total);
    graph->total = MAX(total, settings->total);
    graph->count_name = settings->count_name ? settings->count_name : unit ? unit : "samples";

    TRY(flamegraph_draw(graph, &tree, write_output));
    return settings->keeps_palette ? save_palette(graph->palette) : NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct flamegraph_settings *settings = invocation->settings;
    CLEANUP(palette_deinit)
    struct palette palette = {
        .name = settings->colors,
        .shading = settings->hash     ? SHADING_BY_PREFIX
                   : settings->random ? SHADING_RANDOM
                                      : SHADING_BY_NAME,
        .seed = (uint64_t)clock_now_ns(),
    };
    palette_init(&palette);
    CLEANUP(buffer_deinit) struct buffer attribute_text = {0};
    CLEANUP(name_attributes_deinit) struct name_attributes attributes = {0};
    struct flamegraph graph = {
        .factor = settings->factor, .negate = settings->negate, .palette = &palette, .attributes = &attributes};
    TRY(prepare_style(settings, &graph));
    if (settings->attributes_path) {
        TRY(file_read(settings->attributes_path, SIDE_FILE_LIMIT, &attribute_text));
        TRY(error_wrap(name_attributes_parse(&attributes, buffer_slice(&attribute_text)), "cannot read %s",
                       settings->attributes_path));
    }
    if (settings->keeps_palette)
        TRY(load_palette(&palette));
    return draw(invocation, &graph);
}

const struct command flamegraph_command = {
    .name = "flamegraph",
    .rank = 71,
    .operands = "[FILE...]",
    .summary = "draw folded stacks as an SVG, in place of flamegraph.pl",
    .description =
        "Draws folded stacks as an interactive SVG, with the options of flamegraph.pl. Reads standard input\n"
        "if no file is given. Lines with two counts, before and after, give a differential graph. Any other\n"
        "profile that sear reads is drawn too.\n\n"
        "  perf script | sear collapse | sear flamegraph --title 'My program' > flame.svg",
    .style = OPTIONS_AS_PERL,
    .groups = (const struct option_group[]){{"Options", options}, {0}},
    .settings_size = sizeof(struct flamegraph_settings),
    .defaults =
        &(const struct flamegraph_settings){
            .style = {.name_type = "Function:",
                      .font = "Verdana",
                      .font_size_px = 12,
                      .font_width = 0.59,
                      .width_px = 1200,
                      .frame_height_px = 16},
            .min_width = "0.1",
            .colors = "hot",
            .factor = 1,
        },
    .usage_status = EXIT_DIED,
    .run = run,
};
