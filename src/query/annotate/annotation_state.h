/* What the two layouts of an annotation share. For src/query/annotation*.c alone. */
#pragma once

#include "query/annotate/annotation.h"
#include "query/annotate/source_lines.h"
#include "query/select/query_state.h"

/* A frame of the annotated functions that has cost. A layout sets the rows that its cost goes to. */
struct annotation_site {
    uint32_t frame;
    uint64_t heat;                                   /* for ordering blocks */
    uint32_t heading_row, line_row, instruction_row; /* the last two are 0 if there is none */
};

struct annotation_state {
    const struct query *query;
    const struct function_set *functions;
    struct annotation *annotation;
    VECTOR(struct annotation_site) sites;
    struct source_lines *sources; /* for each of the profile's, split when first needed */
};

void annotation_lay_out_source(struct annotation_state *state);
void annotation_lay_out_assembly(struct annotation_state *state);

/* The first of the profile's sources that holds all of `lines`, else the first that holds the last of them, else NULL.
 */
const struct source *annotation_find_source(struct annotation_state *state, string_id file, struct line_range lines,
                                            const struct source_lines **text);

/* Returns its index. */
uint32_t annotation_add_row(struct annotation_state *state, struct annotation_row row);

/* Leaves out the rows of kind `unit` that are more than `context` away from any with a cost. */
void annotation_elide(struct annotation *annotation, enum annotation_row_kind unit, size_t context);
