#include "query/annotate/annotation_state.h"

/* A gap takes a row itself, so it stands for at least this many. */
enum { SMALLEST_GAP = 3 };

/* Marks what to keep of one block's rows of kind `unit`, which are at `indexes`. */
static void keep_near_costs(const struct annotation_row *rows, const u32_vector *indexes, size_t context, bool *keep)
{
    size_t kept_until = 0;
    for (size_t at = 0; at < indexes->count; at++) {
        const struct annotation_row *row = &rows[indexes->items[at]];
        bool is_declaration = at == 0 && row->kind == ANNOTATION_LINE;
        if (!annotation_row_has_cost(row) && !is_declaration)
            continue;
        size_t reach = annotation_row_has_cost(row) ? context : 0;
        size_t start = at - MIN(at, reach), end = at + 1 + MIN(reach, indexes->count - at - 1);
        if (start < kept_until + SMALLEST_GAP)
            start = kept_until;
        if (indexes->count - end < SMALLEST_GAP)
            end = indexes->count;
        for (kept_until = MAX(kept_until, end); start < end; start++)
            keep[indexes->items[start]] = true;
    }
}

static void choose_rows(const struct annotation *annotation, enum annotation_row_kind unit, size_t context, bool *keep)
{
    const struct annotation_row *rows = annotation->rows.items;
    CLEANUP(vector_deinit) u32_vector indexes = {0};
    for (uint32_t index = 0; index < annotation->rows.count; index++) {
        keep[index] = rows[index].kind == ANNOTATION_HEADING;
        if (rows[index].kind == unit)
            vector_push(&indexes, index);
        if (index + 1 == annotation->rows.count || rows[index + 1].kind == ANNOTATION_HEADING) {
            keep_near_costs(rows, &indexes, context, keep);
            indexes.count = 0;
        }
    }
    uint32_t line_row = 0;
    for (uint32_t index = 0; index < annotation->rows.count; index++) {
        if (rows[index].kind == ANNOTATION_HEADING || rows[index].kind == ANNOTATION_LINE)
            line_row = index;
        keep[line_row] |= keep[index];
    }
}

void annotation_elide(struct annotation *annotation, enum annotation_row_kind unit, size_t context)
{
    struct annotation_row *rows = annotation->rows.items;
    AUTO_FREE bool *keep = memory_new_array(bool, annotation->rows.count);
    AUTO_FREE uint32_t *new_index = memory_new_array(uint32_t, annotation->rows.count);
    choose_rows(annotation, unit, context, keep);
    uint32_t count = 0;
    for (size_t index = 0; index < annotation->rows.count; index++) {
        if (keep[index]) {
            new_index[index] = count;
            rows[count++] = rows[index];
        } else if (rows[count - 1].kind != ANNOTATION_GAP) {
            rows[count++] = (struct annotation_row){.kind = ANNOTATION_GAP};
        }
    }
    annotation->rows.count = count;
    vector_for_each (row, &annotation->rows)
        row->target_row = new_index[row->target_row];
}
