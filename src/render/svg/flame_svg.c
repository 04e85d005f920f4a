#include "render/svg/flame_svg.h"

#include <math.h>

#include "render/text/text.h"

static const char script[] = {
#include "flame_script.inc"
    0};

static const char style_sheet[] = "#frames>g{cursor:pointer}#frames>g:hover rect{stroke:#000;stroke-width:.6}"
                                  "#frames text{pointer-events:none}.hidden{display:none}.caller{opacity:.5}"
                                  ".match rect{fill:#e600e6}#unzoom{cursor:pointer;text-decoration:underline}"
                                  "input{box-sizing:border-box;width:100%;height:100%;font:inherit}";

static const char *entity_for(int32_t character)
{
    return character == '<'   ? "&lt;"
           : character == '>' ? "&gt;"
           : character == '&' ? "&amp;"
           : character == '"' ? "&quot;"
                              : NULL;
}

/* Of the first `limit` bytes, how many in a row are ASCII that needs no escape. */
static size_t count_plain(struct slice text, size_t limit)
{
    typedef int8_t bytes __attribute__((vector_size(16)));
    size_t count = 0;
    for (limit = MIN(limit, text.size); count + sizeof(bytes) <= limit; count += sizeof(bytes)) {
        bytes some;
        memcpy(&some, text.data + count, sizeof some);
        bytes marks = (some < ' ') | (some == 0x7f) | (some == '<') | (some == '>') | (some == '&') | (some == '"');
        uint64_t halves[2];
        memcpy(halves, &marks, sizeof halves);
        if (halves[0] | halves[1])
            return count + (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
    }
    while (count < limit && text.data[count] >= ' ' && (unsigned char)text.data[count] < 0x7f &&
           !entity_for(text.data[count]))
        count++;
    return count;
}

/* Appends at most `limit` characters, and takes them from `text`. Returns how many UTF-16 units they make. */
static size_t append_some(const struct flame_svg *svg, struct slice *text, size_t limit)
{
    size_t units = 0;
    const char *unwritten = text->data;
    for (;; limit--, units++) {
        size_t plain = count_plain(*text, limit);
        *text = slice_skip(*text, plain);
        units += plain;
        limit -= plain;
        if (!text->size || !limit)
            break;
        const char *start = text->data;
        int32_t character = (unsigned char)*start;
        bool is_printable = character >= ' ' && character != 0x7f;
        if (character < 0x80 || svg->style->encoding) {
            *text = slice_skip(*text, 1);
        } else {
            character = text_next_character(text);
            is_printable = character != TEXT_INVALID && text_is_printable(character) && (character | 1) != 0xffff;
            units += is_printable && character > 0xffff;
        }
        const char *entity = is_printable ? entity_for(character) : character == '\t' ? " " : "&#xfffd;";
        if (entity) {
            buffer_append_slice(svg->out, slice_between(unwritten, start));
            buffer_append_string(svg->out, entity);
            unwritten = text->data;
        }
    }
    buffer_append_slice(svg->out, slice_between(unwritten, text->data));
    return units;
}

static void append_text(const struct flame_svg *svg, struct slice text)
{
    append_some(svg, &text, SIZE_MAX);
}

static void append_attribute(const struct flame_svg *svg, const char *name, struct slice value)
{
    if (!value.size)
        return;
    buffer_append_char(svg->out, ' ');
    buffer_append_string(svg->out, name);
    buffer_append_string(svg->out, "=\"");
    append_text(svg, value);
    buffer_append_char(svg->out, '"');
}

/* Four decimals keep a frame of a tenth of a pixel in place when it is zoomed to the full width. With
 * buffer_append_decimal() in place of this, `sear flamegraph` takes 1.08 times as long. */
static void append_digits(struct buffer *out, double value)
{
    uint64_t scaled = (uint64_t)(int64_t)(MIN(fabs(value), 1e14) * 1e4 + 0.5), whole = scaled / 10000;
    unsigned fraction = (unsigned)(scaled % 10000);
    char *start = buffer_reserve(out, 24), *at = start;
    if (value < 0)
        *at++ = '-';
    size_t length = 1;
    for (uint64_t rest = whole; rest >= 10; rest /= 10)
        length++;
    for (size_t digit = length; digit--; whole /= 10)
        at[digit] = (char)('0' + whole % 10);
    at += length;
    if (fraction)
        *at++ = '.';
    for (; fraction; fraction = fraction % 1000 * 10)
        *at++ = (char)('0' + fraction / 1000);
    out->size += (size_t)(at - start);
}

/* Inlined, so that the name is copied as a constant. */
static inline __attribute__((always_inline)) void append_number(const struct flame_svg *svg, const char *name,
                                                                double value)
{
    buffer_append_char(svg->out, ' ');
    buffer_append_string(svg->out, name);
    buffer_append_string(svg->out, "=\"");
    append_digits(svg->out, value);
    buffer_append_char(svg->out, '"');
}

static void append_line(const struct flame_svg *svg, const char *attributes, double x_px, double y_px, const char *text)
{
    buffer_printf(svg->out, "<text %s", attributes);
    append_number(svg, "x", x_px);
    append_number(svg, "y", y_px);
    buffer_append_char(svg->out, '>');
    append_text(svg, slice_from_string(text));
    buffer_append_string(svg->out, "</text>\n");
}

static double baseline_px(const struct flame_style *style)
{
    return (double)(style->frame_height_px - 1) / 2 + style->font_size_px / 3;
}

static void append_headings(const struct flame_svg *svg)
{
    const struct flame_style *style = svg->style;
    double width = (double)style->width_px, size = style->font_size_px, search_width = MIN(size * 15, width / 4);
    AUTO_FREE char *title = string_printf("id=\"title\" text-anchor=\"middle\" font-size=\"%g\"", size + 5);
    append_line(svg, title, width / 2, size * 2, style->title);
    if (style->subtitle)
        append_line(svg, "id=\"subtitle\" text-anchor=\"middle\" fill=\"#555\"", width / 2, size * 4, style->subtitle);
    append_line(svg, "id=\"unzoom\" class=\"hidden\"", FLAME_MARGIN_PX, size * 2, "Reset Zoom");
    append_line(svg, "id=\"details\"", FLAME_MARGIN_PX, svg->bottom_px + size + 5, "");
    append_line(svg, "id=\"matched\" text-anchor=\"end\"", width - search_width - 2 * FLAME_MARGIN_PX, size * 2, "");
    buffer_printf(svg->out, "<foreignObject id=\"search\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n",
                  width - search_width - FLAME_MARGIN_PX, size * 0.7, search_width, size * 1.9);
}

static void append_legend(const struct flame_svg *svg)
{
    double size = svg->style->font_size_px, pitch = size * 7.5, y_px = svg->top_px - size;
    size_t count = 0;
    while (svg->style->keys[count].label)
        count++;
    for (size_t i = 0; i < count; i++) {
        double x_px = (double)svg->style->width_px / 2 + ((double)i - (double)count / 2) * pitch + size;
        buffer_printf(svg->out, "<circle cx=\"%g\" cy=\"%g\" r=\"%g\" fill=\"#%06x\"/>", x_px, y_px - size / 3,
                      size / 2, (unsigned)svg->style->keys[i].color);
        append_line(svg, "fill=\"#555\"", x_px + size, y_px, svg->style->keys[i].label);
    }
}

void flame_svg_begin(struct flame_svg *svg, const struct flame_style *style, const struct flame_graph *graph,
                     struct buffer *out)
{
    double top = style->font_size_px * ((style->subtitle ? 5 : 3) + (style->keys ? 2 : 0)),
           width = (double)style->width_px;
    *svg = (struct flame_svg){style, out, top, top + (double)graph->rows * (double)style->frame_height_px,
                              graph->rows ? graph->boxes.items[0].width : 0};
    double height = ceil(svg->bottom_px + style->font_size_px * 2 + 10);

    buffer_printf(out, "<?xml version=\"1.0\" encoding=\"%s\"?>\n", style->encoding ? style->encoding : "UTF-8");
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
                  "width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\"",
                  width, height, width, height);
    append_attribute(svg, "font-family", slice_from_string(style->font));
    append_number(svg, "font-size", style->font_size_px);
    buffer_append_string(out, ">\n");
    if (style->notes) {
        buffer_append_string(out, "<desc>");
        append_text(svg, slice_from_string(style->notes));
        buffer_append_string(out, "</desc>\n");
    }
    buffer_printf(out,
                  "<style>%s</style>\n<linearGradient id=\"background\" x2=\"0\" y2=\"1\"><stop stop-color=\"#%06x\" "
                  "offset=\"5%%\"/><stop stop-color=\"#%06x\" offset=\"95%%\"/></linearGradient>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"url(#background)\"/>\n",
                  style_sheet, (unsigned)style->background_top, (unsigned)style->background_bottom);
    append_headings(svg);
    if (style->keys)
        append_legend(svg);
    buffer_append_string(out, "<g id=\"frames\"");
    append_number(svg, "data-left", FLAME_MARGIN_PX);
    append_number(svg, "data-width", width - 2 * FLAME_MARGIN_PX);
    append_number(svg, "data-letter-width", style->font_size_px * style->font_width);
    append_number(svg, "data-baseline", baseline_px(style));
    buffer_append_string(out, " data-name-type=\"");
    append_text(svg, slice_from_string(style->name_type));
    buffer_append_string(out, "\">\n");
}

static void append_markup(const struct flame_svg *svg, struct slice markup)
{
    buffer_append_repeated(svg->out, ' ', markup.size > 0);
    buffer_append_slice(svg->out, markup);
}

/* How long a script finds the text to be. */
static size_t count_units(const struct flame_svg *svg, struct slice text)
{
    uint64_t all = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        all |= word;
    }
    for (; at < text.size; at++)
        all |= (unsigned char)text.data[at];
    if (!(all & UINT64_C(0x8080808080808080)))
        return text.size;
    size_t start = svg->out->size, units = append_some(svg, &text, SIZE_MAX);
    svg->out->size = start;
    return units;
}

/* The script finds the name at the start of the tooltip where it can, so that long names are written once. */
static void open_group(const struct flame_svg *svg, const struct flame_frame *frame)
{
    const struct flame_attributes *attributes = frame->attributes;
    struct buffer *out = svg->out;
    buffer_append_string(out, "<g");
    if (slice_equals(slice_take(frame->tooltip, frame->name.size), frame->name) && !svg->style->encoding) {
        append_number(svg, "data-length", (double)count_units(svg, frame->name));
    } else {
        append_attribute(svg, "data-name", frame->name);
    }
    if (!slice_equals(frame->label, frame->name))
        append_attribute(svg, "data-label", frame->label);
    if (attributes) {
        append_attribute(svg, "id", attributes->id);
        append_attribute(svg, "class", attributes->class);
        append_attribute(svg, "style", attributes->style);
        append_markup(svg, attributes->group_markup);
    }
    buffer_append_string(out, "><title>");
    append_text(svg, frame->tooltip);
    buffer_append_string(out, "</title>");
    if (attributes && attributes->href.size) {
        buffer_append_string(out, "<a");
        append_attribute(svg, "xlink:href", attributes->href);
        append_attribute(svg, "target", attributes->target.size ? attributes->target : SLICE("_top"));
        append_markup(svg, attributes->link_markup);
        buffer_append_char(out, '>');
    }
}

static void append_label(const struct flame_svg *svg, struct slice label, double x_px, double y_px, double width_px)
{
    double room = floor((width_px - 3) / (svg->style->font_size_px * svg->style->font_width));
    if (room < 3) {
        buffer_append_string(svg->out, "<text/>");
        return;
    }
    buffer_append_string(svg->out, "<text");
    append_number(svg, "x", round((x_px + 3) * 10) / 10);
    append_number(svg, "y", y_px + baseline_px(svg->style));
    buffer_append_char(svg->out, '>');
    append_some(svg, &label, (size_t)MIN(room, 1e6) - 2);
    size_t cut = svg->out->size;
    append_some(svg, &label, 2);
    if (label.size) {
        svg->out->size = cut;
        buffer_append_string(svg->out, "..");
    }
    buffer_append_string(svg->out, "</text>");
}

void flame_svg_add(struct flame_svg *svg, const struct flame_frame *frame)
{
    const struct flame_style *style = svg->style;
    double full_px = (double)(style->width_px - 2 * (int64_t)FLAME_MARGIN_PX), step_px = (double)style->frame_height_px;
    const struct flame_box *box = frame->box;
    double x_px = FLAME_MARGIN_PX + box->start / svg->whole * full_px, width_px = box->width / svg->whole * full_px;
    double y_px = style->icicle ? svg->top_px + box->depth * step_px : svg->bottom_px - (box->depth + 1) * step_px + 1;
    const uint8_t color[] = {(uint8_t)(frame->color >> 16), (uint8_t)(frame->color >> 8), (uint8_t)frame->color};

    open_group(svg, frame);
    buffer_append_string(svg->out, "<rect");
    append_number(svg, "x", x_px);
    append_number(svg, "y", y_px);
    append_number(svg, "width", width_px);
    append_number(svg, "height", MAX(step_px - 1, 1));
    buffer_append_string(svg->out, " rx=\"2\" fill=\"#");
    buffer_append_hex(svg->out, color, sizeof color);
    buffer_append_string(svg->out, "\"/>");
    append_label(svg, frame->label, x_px, y_px, width_px);
    buffer_append_string(svg->out, frame->attributes && frame->attributes->href.size ? "</a></g>\n" : "</g>\n");
}

void flame_svg_end(struct flame_svg *svg)
{
    buffer_printf(svg->out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}
