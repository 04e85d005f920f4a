/* A function's source or machine code with its costs, as rows that a view only has to draw.
 *
 * Text comes from `profile->sources` and `profile->instructions`; where they have none, the costly lines and addresses
 * are listed without it. An inlined function is annotated like any other, wherever it was inlined. The `self` of the
 * headings sums to the annotation's, and so does that of the layout's lines or instructions. Time in a callee, inlined
 * or not, is in the `total` of the line and the instruction that it ran under. */
#pragma once

#include "query/select/pattern.h"

enum annotation_layout {
    ANNOTATE_SOURCE,  /* each function's lines, in order */
    ANNOTATE_ASSEMBLY /* instructions by address, each run of them under its line */
};

enum annotation_row_kind {
    ANNOTATION_HEADING, /* `function` and `file` of the lines below, or the `function` that owns the code below */
    ANNOTATION_LINE,
    ANNOTATION_INSTRUCTION,
    ANNOTATION_GAP, /* rows without cost were left out */
};

/* Fields that do not apply are 0. */
struct annotation_row {
    enum annotation_row_kind kind;
    int64_t self, total;
    uint64_t total_samples;
    struct slice text; /* foreign, and the profile's; `data` is NULL if it is not known */
    function_id function;
    function_id callee; /* the costliest call under this row, or the inlined call that an instruction belongs to */
    string_id file;
    uint32_t line; /* 0 if unknown */

    module_id module;
    uint64_t address;
    uint64_t target;       /* of a direct jump or call */
    string_id target_name; /* if that is another function */
    uint32_t target_row;   /* if it is among the rows */
    bool is_jump_target;
    bool callee_inlined;
    bool outdated; /* of a heading: its source file was newer than the binary */
};

static inline bool annotation_row_has_cost(const struct annotation_row *row)
{
    return row->self || row->total || row->total_samples;
}

enum { ANNOTATE_WHOLE = -1 };

struct annotation_options {
    enum annotation_layout layout;
    int context; /* how many rows without cost to keep around those with one; or ANNOTATE_WHOLE */
};

struct annotation {
    int64_t self, total; /* of the functions together */
    uint64_t total_samples;
    bool has_text;                      /* any line, or for ANNOTATE_ASSEMBLY any instruction, has its text */
    VECTOR(struct annotation_row) rows; /* the first, if there is any, is a heading */
};

/* Overwrites `annotation`. There are no rows if the selection has no sample in `functions`. */
void annotation_init(struct annotation *annotation, const struct query *query, const struct function_set *functions,
                     struct annotation_options options);
void annotation_deinit(struct annotation *annotation);

/* Whether the line of any cost is known. */
bool annotation_has_lines(const struct annotation *annotation);
