/* An annotation as text. */
#pragma once

#include "query/annotate/annotation.h"
#include "views/model/style.h"

struct annotation_style {
    enum annotation_layout layout;
    bool full_names;
    bool color;
    unsigned width; /* in columns; 0 if there is no terminal to fit */
};

/* What one row says beside its costs. All three are foreign text. All zeros is a start. */
struct annotation_cells {
    struct buffer label; /* the line number or the address */
    struct buffer text;  /* with tabs expanded */
    struct buffer note;  /* where the time went from here, or which way a jump goes */
};

void annotation_cells_deinit(struct annotation_cells *cells);

/* Replaces the content of `cells`. `row` points into an annotation's rows. */
void annotation_cells_fill(struct annotation_cells *cells, const struct query *query, const struct annotation_row *row,
                           const struct annotation_style *style);

/* The columns that the widest label takes. */
size_t annotation_label_width(const struct annotation *annotation);

/* By its share of the annotation's total. */
enum style annotation_row_heat(const struct annotation *annotation, const struct annotation_row *row);

void annotation_write_text(const struct query *query, const struct annotation *annotation,
                           const struct annotation_style *style, struct buffer *out);
