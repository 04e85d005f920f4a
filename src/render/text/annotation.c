#include "render/text/annotation.h"
#include "query/select/metric_format.h"
#include "render/text/style.h"
#include "render/text/text.h"

enum { COST_COLUMNS = 26, NARROWEST_TEXT = 20 };

struct listing {
    const struct query *query;
    const struct annotation *annotation;
    const struct annotation_style *style;
    struct buffer *out;
    size_t label_width;
    struct annotation_cells cells;
};

/* Appends `text` within `room` columns, and returns the room that is left. */
static size_t append_styled(const struct listing *listing, enum style style, struct slice text, size_t room)
{
    style_begin(listing->out, listing->style->color && text.size, style);
    room -= text_append_fitted(listing->out, text, room, TEXT_CUT_END);
    style_end(listing->out, listing->style->color && text.size, style);
    return room;
}

static void end_line(struct buffer *out)
{
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    buffer_append_char(out, '\n');
}

static size_t room_after(const struct listing *listing, size_t columns)
{
    return listing->style->width ? MAX(listing->style->width, columns + NARROWEST_TEXT) - columns : SIZE_MAX;
}

static void write_title(const struct listing *listing)
{
    const struct query *query = listing->query;
    const struct annotation *annotation = listing->annotation;
    AUTO_FREE char *title = string_printf(
        "%s: total %s (%s of the profile), self %s (%s), %s samples. Shares below are of that total.",
        query->metric->name, format_metric(query->metric, annotation->total).text,
        format_share(annotation->total, query->total, 1).text, format_metric(query->metric, annotation->self).text,
        format_share(annotation->self, query->total, 1).text, format_count(annotation->total_samples).text);
    text_append_wrapped(listing->out, slice_from_string(title), 0, listing->style->width);
    buffer_append_string(listing->out, "\n\n");
    AUTO_FREE char *columns = string_printf("%6s %6s %10s  %*s", "Self", "Total", "Cost", (int)listing->label_width,
                                            listing->style->layout == ANNOTATE_SOURCE ? "Line" : "At");
    append_styled(listing, STYLE_FAINT, slice_from_string(columns), SIZE_MAX);
    end_line(listing->out);
}

static void write_costs(const struct listing *listing, const struct annotation_row *row)
{
    int64_t whole = listing->annotation->total;
    bool has_cost = annotation_row_has_cost(row);
    AUTO_FREE char *costs = string_printf("%6s %6s %10s  ", row->self ? format_share(row->self, whole, 1).text : "",
                                          has_cost ? format_share(row->total, whole, 1).text : "",
                                          has_cost ? format_metric(listing->query->metric, row->total).text : "");
    enum style style = row->kind == ANNOTATION_HEADING ? STYLE_STRONG : annotation_row_heat(listing->annotation, row);
    append_styled(listing, style, slice_from_string(costs), SIZE_MAX);
}

static void write_row(struct listing *listing, const struct annotation_row *row)
{
    struct annotation_cells *cells = &listing->cells;
    annotation_cells_fill(cells, listing->query, row, listing->style);
    bool is_heading = row->kind == ANNOTATION_HEADING;
    bool is_caption = row->kind == ANNOTATION_LINE && listing->style->layout == ANNOTATE_ASSEMBLY;
    if (is_heading && row != listing->annotation->rows.items)
        end_line(listing->out);
    /* A caption's cost is that of the instructions under it: shown twice, the column would not add up. */
    write_costs(listing, is_caption ? &(struct annotation_row){.kind = ANNOTATION_LINE} : row);

    size_t room = room_after(listing, COST_COLUMNS);
    if (is_caption) {
        room = append_styled(listing, STYLE_LIBRARY, buffer_slice(&cells->note), room);
        room = append_styled(listing, STYLE_PLAIN, cells->note.size ? SLICE("  ") : SLICE(""), room);
        append_styled(listing, STYLE_LIBRARY, buffer_slice(&cells->text), room);
        end_line(listing->out);
        return;
    }
    if (!is_heading) {
        buffer_append_repeated(listing->out, ' ', listing->label_width - cells->label.size);
        append_styled(listing, STYLE_FAINT, buffer_slice(&cells->label), SIZE_MAX);
        buffer_append_string(listing->out, "  ");
        room = room_after(listing, COST_COLUMNS + listing->label_width + 2);
    }
    room = append_styled(listing, is_heading ? STYLE_STRONG : STYLE_PLAIN, buffer_slice(&cells->text), room);
    if (cells->note.size && room > 8) {
        buffer_append_string(listing->out, cells->text.size ? "  " : "");
        append_styled(listing, STYLE_FAINT, buffer_slice(&cells->note), room - 2);
    }
    end_line(listing->out);
}

void annotation_write_text(const struct query *query, const struct annotation *annotation,
                           const struct annotation_style *style, struct buffer *out)
{
    struct listing listing = {query, annotation, style, out, annotation_label_width(annotation)};
    write_title(&listing);
    vector_for_each (row, &annotation->rows)
        write_row(&listing, row);
    annotation_cells_deinit(&listing.cells);
}
