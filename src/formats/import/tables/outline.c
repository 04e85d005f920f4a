#include "formats/import/tables/outline.h"

#include <inttypes.h>

#include "formats/import/frames.h"

#define NONE_READ SIZE_MAX

struct call_outline_level {
    thread_id thread;
    stack_id stack;
    size_t read_depth; /* its own; for an [unknown] that stands in, that of the nearest row above that was read */
};

void call_outline_deinit(struct call_outline *outline)
{
    vector_deinit(&outline->levels);
    vector_deinit(&outline->own_values);
}

static int64_t *own_value(struct call_outline *outline, size_t depth, size_t column)
{
    return &outline->own_values.items[depth * outline->column_count + column];
}

static struct error *close_to(struct call_outline *outline, size_t depth)
{
    while (outline->levels.count > depth) {
        struct call_outline_level level = vector_pop(&outline->levels);
        uint64_t samples = 1;
        for (size_t column = 0; column < outline->column_count; column++)
            if (outline->columns[column].is_samples)
                samples = (uint64_t)*own_value(outline, outline->levels.count, column);
        for (size_t column = 0; column < outline->column_count; column++) {
            struct row row = {0, level.thread, level.stack, *own_value(outline, outline->levels.count, column),
                              samples};
            if (row.value)
                TRY(import_add_row(outline->columns[column].metric, row));
        }
    }
    return NULL;
}

static void open_level(struct call_outline *outline, location_id location, thread_id thread, const int64_t *values)
{
    size_t depth = outline->levels.count;
    struct call_outline_level level =
        depth ? *vector_last(&outline->levels) : (struct call_outline_level){.read_depth = NONE_READ};
    size_t payer = level.read_depth;
    if (location)
        level.stack = profile_intern_stack(outline->import->profile, level.stack, location);
    level.thread = thread ? thread : level.thread;
    level.read_depth = values ? depth : payer;
    vector_push(&outline->levels, level);
    vector_resize(&outline->own_values, (depth + 1) * outline->column_count);
    for (size_t column = 0; column < outline->column_count; column++) {
        int64_t value = values ? values[column] : 0;
        bool is_paid = payer != NONE_READ && outline->columns[column].is_inclusive;
        /* Counts of samples are exact, so only damage gives a row more than its parent has left. */
        if (is_paid && outline->columns[column].is_samples)
            value = MIN(value, *own_value(outline, payer, column));
        *own_value(outline, depth, column) = value;
        /* Rounding can make children sum to more than their parent, which is then left with nothing. */
        if (is_paid)
            *own_value(outline, payer, column) -= MIN(*own_value(outline, payer, column), value);
    }
}

/* How many levels, from the root, are surely the callers of a row at `depth`. */
static size_t take_sure_depth(struct call_outline *outline, size_t depth)
{
    size_t sure = outline->has_lost_depth ? MIN(depth, outline->lost_depth) : depth;
    sure -= MIN(sure, outline->lost_without_depth);
    outline->has_lost_depth = false;
    outline->lost_without_depth = 0;
    return sure;
}

struct error *call_outline_add(struct call_outline *outline, const struct call_outline_row *row)
{
    TRY(import_check_depth(row->depth));
    size_t sure_depth = take_sure_depth(outline, row->depth);
    TRY(close_to(outline, sure_depth));
    if (outline->levels.count < sure_depth && !outline->has_warned) {
        import_warn(outline->import, "line %" PRIu64 ": deeper than the row above allows; its caller is " FRAME_UNKNOWN,
                    input_line_number(outline->import->input));
        outline->has_warned = true;
    }
    while (outline->levels.count < row->depth)
        open_level(outline, import_frame(outline->import, (struct foreign_frame){0}), 0, NULL);
    open_level(outline, row->location, row->thread, row->values);
    return NULL;
}

void call_outline_skip(struct call_outline *outline, struct slice line, size_t depth, const char *why)
{
    import_skip_line(outline->import, line, why);
    if (depth == OUTLINE_ANY_DEPTH) {
        outline->lost_without_depth++;
    } else if (depth != OUTLINE_NO_ROW) {
        outline->lost_depth = outline->has_lost_depth ? MIN(outline->lost_depth, depth) : depth;
        outline->has_lost_depth = true;
    }
}

struct error *call_outline_finish(struct call_outline *outline)
{
    return import_at_line(outline->import, close_to(outline, 0));
}
