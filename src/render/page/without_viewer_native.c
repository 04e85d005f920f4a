/* Stands in for html_page_native.c, in a build with SEAR_WITH_VIEWER off. The page holds the SVG flame graph. */
#include "query/select/selection.h"
#include "render/diff/diff.h"
#include "render/page/html_page.h"
#include "render/svg/svg.h"

/* From web/plain: the page up to its graph. */
extern const char viewer_page[];

const bool html_page_has_viewer = false;

static struct error *draw_profile(const struct profile *profile, const struct selection *selection, struct buffer *svg)
{
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, selection, &query));
    svg_write(query, NULL, svg);
    return NULL;
}

static struct error *draw_comparison(const struct html_page_options *options, const struct selection *selection,
                                     struct buffer *svg)
{
    CLEANUP(diff_runs_deinit) struct diff_runs runs = {0};
    for (const struct page_run *run = options->runs; run < options->runs + options->run_count; run++)
        diff_runs_add(&runs, run->is_new ? DIFF_NEW : DIFF_BASE, run->profile);
    CLEANUP(comparison_destroy_at) struct comparison *comparison = NULL;
    TRY(comparison_create(&runs, selection, &comparison));
    return diff_write_svg(comparison, &(struct diff_report_options){0}, svg);
}

static void append_paragraph(struct buffer *out, const char *text)
{
    buffer_append_string(out, "<p>");
    for (; *text; text++) {
        if (*text == '<' || *text == '&')
            buffer_printf(out, "&#%d;", *text);
        else
            buffer_append_char(out, *text);
    }
    buffer_append_string(out, "</p>\n");
}

void html_page_write(struct profile *profile, const struct html_page_options *options, struct buffer *out)
{
    const struct selection *selection = options->selection ? options->selection : &(const struct selection){0};
    CLEANUP(buffer_deinit) struct buffer svg = {0};
    struct error *error =
        options->run_count ? draw_comparison(options, selection, &svg) : draw_profile(profile, selection, &svg);
    buffer_append_string(out, viewer_page);
    if (error)
        append_paragraph(out, error->message);
    else
        buffer_append_string(out, strstr(buffer_string(&svg), "<svg"));
    error_destroy(error);
}

void html_page_write_follower(UNUSED const struct html_page_options *options, struct buffer *out)
{
    buffer_append_string(out, viewer_page);
    append_paragraph(out, "Only the viewer can follow a recording.");
}
