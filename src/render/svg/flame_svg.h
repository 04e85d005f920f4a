/* Draws the boxes of a flame graph as an SVG with zoom, search and tooltips. All text is escaped here. */
#pragma once

#include "base/buffer.h"
#include "views/flame.h"

enum { FLAME_MARGIN_PX = 10 };

/* An entry of a legend. */
struct flame_key {
    const char *label;
    uint32_t color; /* 0xRRGGBB */
};

struct flame_style {
    const char *title, *subtitle; /* the subtitle may be NULL */
    const char *notes;            /* kept in the file, not shown; or NULL */
    const char *name_type;        /* starts the line of details */
    const char *font;
    const char *encoding; /* of the text, if not UTF-8; a valid XML encoding name */
    double font_size_px;
    double font_width; /* of an average letter, as a share of the size */
    int64_t width_px, frame_height_px;
    uint32_t background_top, background_bottom; /* 0xRRGGBB */
    bool icicle;
    const struct flame_key *keys; /* a legend below the headings, ended by an entry without a label; or NULL */
};

/* What the frames of one name link to and carry. Each may be empty. */
struct flame_attributes {
    struct slice id, class, style, href, target;
    struct slice group_markup, link_markup; /* more attributes, written as they are */
};

struct flame_frame {
    const struct flame_box *box;
    uint32_t color;     /* 0xRRGGBB */
    struct slice name;  /* what a search looks in */
    struct slice label; /* what is drawn */
    struct slice tooltip;
    const struct flame_attributes *attributes; /* or NULL */
};

struct flame_svg {
    const struct flame_style *style;
    struct buffer *out;
    double top_px, bottom_px; /* of the frames */
    double whole;             /* the width of the root's box */
};

/* Add a frame for each of the graph's boxes, in order. If it has none, the title is all that shows. */
void flame_svg_begin(struct flame_svg *svg, const struct flame_style *style, const struct flame_graph *graph,
                     struct buffer *out);
void flame_svg_add(struct flame_svg *svg, const struct flame_frame *frame);
void flame_svg_end(struct flame_svg *svg);

/* The fields of a struct flame_view and a struct flame_style that sear's own graphs share. */
enum { PLAIN_FLAME_WIDTH_PX = 1200 };
#define PLAIN_FLAME_VIEW .width = 1, .least_width = 0.1 / PLAIN_FLAME_WIDTH_PX
#define PLAIN_FLAME_STYLE                                                                                              \
    .name_type = "", .font = "Verdana, DejaVu Sans, sans-serif", .font_size_px = 12, .font_width = 0.6,                \
    .width_px = PLAIN_FLAME_WIDTH_PX, .frame_height_px = 17, .background_top = 0xffffff, .background_bottom = 0xffffff
