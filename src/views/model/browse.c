#include "views/model/browse.h"

#include "base/hash.h"

enum { BAR_WIDTH = 10, SHARE_WIDTH = 5, VALUE_WIDTH = 8, LEAST_TEXT_WIDTH = 12 };

static bool is_browsed(const struct view_column *column)
{
    return column->title && column->type != CELL_TABLE && !(column->flags & COLUMN_PRINTED);
}

static const char *title_above(const struct row_type *rows, const struct view_column *column)
{
    while (column > rows->columns && !(column->title && *column->title))
        column--;
    return column->title ?: "";
}

/* Returns NULL for a figure that `top` has no column for. */
static const struct view_column *find_place(const struct row_type *top, const struct row_type *own,
                                            const struct view_column *column)
{
    if (top == own)
        return column;
    const struct view_column *main = NULL;
    for_each_column (other, top) {
        if (is_browsed(other) && other->type == column->type &&
            strcmp(title_above(top, other), title_above(own, column)) == 0 &&
            (!other->key || !column->key || strcmp(other->key, column->key) == 0))
            return other;
        main = other->flags & COLUMN_MAIN ? other : main;
    }
    return cell_is_figure(column->type) ? NULL : main;
}

static size_t place_cells(const struct row_type *top, struct row_ref row, bool with_zeros, struct placed_cell *cells)
{
    size_t count = 0;
    for_each_column (column, row.table->rows) {
        const struct view_column *place = is_browsed(column) ? find_place(top, row.table->rows, column) : NULL;
        if (!place)
            continue;
        struct view_cell cell = view_cell(row.table, row.index, column);
        bool is_zero =
            !cell.number && (cell.type == CELL_SHARE || cell.type == CELL_VALUE || cell.type == CELL_SAMPLES);
        if (cell.is_blank || (is_zero && !with_zeros))
            continue;
        if ((column->flags & COLUMN_MAIN) && row.heading && *row.heading)
            cell.prefix = row.heading;
        cells[count++] = (struct placed_cell){(size_t)(place - top->columns), cell};
    }
    return count;
}

/* Most functions have no cost of their own, and a column of zeros would hide the figures among them. */
size_t row_place_cells(const struct row_type *top, struct row_ref row, struct placed_cell cells[MOST_COLUMNS])
{
    return place_cells(top, row, false, cells);
}

void row_measure(const struct row_type *top, struct row_ref row, unsigned widths[MOST_COLUMNS])
{
    static const unsigned usual[] = {[CELL_SHARE] = SHARE_WIDTH, [CELL_VALUE] = VALUE_WIDTH, [CELL_BAR] = BAR_WIDTH};
    CLEANUP(buffer_deinit) struct buffer room = {0};
    struct placed_cell cells[MOST_COLUMNS];
    for (size_t i = place_cells(top, row, true, cells); i--;) {
        const struct view_cell *cell = &cells[i].cell;
        size_t width = strlen(view_cell_text(row.table, cell, &room)) + strlen(cell->prefix ?: "");
        width = MAX(MAX(width, usual[cell->type]), strlen(top->columns[cells[i].column].title));
        widths[cells[i].column] = MAX(widths[cells[i].column], (unsigned)MIN(width, (size_t)INT16_MAX));
    }
}

/* Figures are never cut. Other text gets a part of the window, and the main column all that is left. */
size_t columns_fit(const struct row_type *rows, unsigned window, const unsigned measured[MOST_COLUMNS],
                   struct fitted_column fitted[MOST_COLUMNS])
{
    const struct view_column *columns = rows->columns;
    size_t main = 0, count = rows->column_count, shown = 0;
    unsigned used = 0, widths[MOST_COLUMNS];
    memcpy(widths, measured, sizeof widths);
    for (size_t i = 0; i < count; i++) {
        bool is_main = columns[i].flags & COLUMN_MAIN;
        main = is_main ? i : main;
        if (is_main || window < columns[i].least_window)
            widths[i] = 0;
        else if (!cell_is_figure(columns[i].type))
            widths[i] = MIN(widths[i], MAX(window / (columns[i].flags & COLUMN_SUBJECT ? 4 : 6), LEAST_TEXT_WIDTH));
        used += widths[i] ? widths[i] + COLUMN_GAP : 0;
    }
    for (unsigned least = MIN(columns[main].least_width, window / 3) + COLUMN_GAP; used + least > window;) {
        size_t dropped = main;
        for (size_t i = 0; i < count; i++)
            dropped = widths[i] && columns[i].drop_rank > columns[dropped].drop_rank ? i : dropped;
        if (dropped == main)
            break;
        used -= widths[dropped] + COLUMN_GAP;
        widths[dropped] = 0;
    }
    for (size_t i = 0; i < count; i++)
        if (widths[i] && cell_is_figure(columns[i].type))
            fitted[shown++] = (struct fitted_column){i, widths[i]};
    fitted[shown++] = (struct fitted_column){main, window - MIN(window, used)};
    for (size_t i = 0; i < count; i++)
        if (widths[i] && !cell_is_figure(columns[i].type))
            fitted[shown++] = (struct fitted_column){i, widths[i]};
    return shown;
}

const char *column_sort_key(const struct table_type *type, const struct view_column *column)
{
    const char *wanted = column->sort ?: column->key;
    for (const char *const *key = type->sort_keys; wanted && key && *key; key++)
        if (strcmp(*key, wanted) == 0)
            return *key;
    return NULL;
}

struct row_subject row_subject(struct row_ref row)
{
    struct row_subject subject = {0};
    for_each_column (column, row.table->rows) {
        if (column->type != CELL_FUNCTION && !(column->flags & COLUMN_SUBJECT))
            continue;
        struct view_cell cell = view_cell(row.table, row.index, column);
        subject = (struct row_subject){subject.function ?: cell.function, subject.file ?: cell.file,
                                       subject.line ?: cell.line};
    }
    return subject;
}

bool row_matches(struct row_ref row, const char *search, const struct function_set *functions)
{
    for_each_column (column, row.table->rows) {
        if (!(column->flags & (COLUMN_MAIN | COLUMN_SUBJECT)))
            continue;
        struct view_cell cell = view_cell(row.table, row.index, column);
        const char *text = cell.text ?: report_text(row.table->report, cell.file);
        if (cell.type == CELL_FUNCTION ? function_set_has(functions, cell.function) : strcasestr(text, search) != NULL)
            return true;
    }
    return false;
}

static uint64_t extend_key(uint64_t key, struct slice text)
{
    return hash_combine(key, hash_bytes(text.data, text.size));
}

uint64_t function_key(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    uint64_t key = extend_key(0, profile_slice(profile, function->linkage_name));
    key = extend_key(key, profile_slice(profile, profile->modules.items[function->module].name));
    return function->flags & FUNCTION_LOCAL ? extend_key(key, profile_slice(profile, function->file)) : key;
}

/* By its name, its line, and the ids and text that it has as data: all that stays while its figures change. */
uint64_t row_key(struct row_ref row)
{
    const struct profile *profile = row.table->report->query->profile;
    uint64_t key = 0;
    for_each_column (column, row.table->rows) {
        bool is_data = column->key && !column->get && (column->type == CELL_TEXT || column->type == CELL_ID);
        if (!is_data && !(column->flags & (COLUMN_MAIN | COLUMN_SUBJECT)))
            continue;
        struct view_cell cell = view_cell(row.table, row.index, column);
        key = extend_key(key, cell.text ? slice_from_string(cell.text) : profile_slice(profile, cell.file));
        key = hash_combine(key, cell.function          ? function_key(profile, cell.function) + cell.line
                                : cell.type == CELL_ID ? (uint64_t)cell.number
                                                       : cell.line);
    }
    return key;
}

bool row_children(struct row_ref row, row_refs *rows)
{
    bool has_any = false;
    for_each_column (column, row.table->rows) {
        if (column->type != CELL_TABLE || !column->title)
            continue;
        struct view_cell cell = view_cell(row.table, row.index, column);
        has_any |= !cell.is_blank;
        for (size_t i = 0; rows && !cell.is_blank && i < cell.table->count; i++)
            vector_push(rows, (struct row_ref){cell.table, i, column->title});
    }
    return has_any;
}
