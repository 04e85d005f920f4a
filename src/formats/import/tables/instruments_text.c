/* A call tree that was copied out of Instruments with Deep Copy. Depth is the run of spaces before the name. */
#include "formats/import/frames.h"
#include "formats/import/tables/tree_table.h"
#include "formats/text_scan.h"

struct instruments_state {
    bool has_root;
    size_t root_indent;
    uint32_t pid;
    string_id process_name;
};

static bool is_header(const struct csv_row *row)
{
    return csv_row_find(row, "Symbol Name*") != NO_COLUMN;
}

static int find_either(const struct csv_row *header, const char *first, const char *second)
{
    int column = csv_row_find(header, first);
    return column != NO_COLUMN ? column : csv_row_find(header, second);
}

/* The unit of the weights is that of the first row's total. A bare number is in milliseconds, if it is a time. */
static void choose_weight(struct tree_table *tree)
{
    const struct csv_row *header = &tree->table.header;
    int total = find_either(header, "Weight", "Running Time"), self = find_either(header, "Self Weight", "Self (ms)");
    if (self == NO_COLUMN)
        self = csv_row_find(header, "Self");
    struct csv_unit unit = {QUANTITY_COUNT, 1};
    int64_t value;
    csv_value(&tree->table, total != NO_COLUMN ? total : self, &unit, &value);
    if (csv_row_find(header, "Self (ms)") != NO_COLUMN)
        unit.quantity = QUANTITY_TIME;
    unit.factor = unit.quantity == QUANTITY_TIME ? NS_PER_MS : 1;
    const char *name = unit.quantity == QUANTITY_TIME ? "cpu" : unit.quantity == QUANTITY_CYCLES ? "cycles" : "weight";
    tree_table_add_column(tree, self != NO_COLUMN ? self : total, slice_from_string(name), unit, self == NO_COLUMN);
}

static void choose_columns(struct tree_table *tree)
{
    static const struct {
        const char *column, *metric;
        enum quantity quantity;
        bool is_inclusive;
    } others[] = {
        {"Self Bytes", "bytes", QUANTITY_BYTES, false},       {"Bytes Used", "bytes", QUANTITY_BYTES, true},
        {"Self Count", "allocations", QUANTITY_COUNT, false}, {"Count", "allocations", QUANTITY_COUNT, true},
        {"Self # Samples", "samples", QUANTITY_COUNT, false}, {"# Self", "samples", QUANTITY_COUNT, false},
        {"# Samples", "samples", QUANTITY_COUNT, true},
    };
    const struct csv_row *header = &tree->table.header;
    tree->table.name_column = csv_row_find(header, "Symbol Name*");
    tree->module_column = csv_row_find(header, "Library");
    choose_weight(tree);
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        tree_table_add_column(tree, csv_row_find(header, others[i].column), slice_from_string(others[i].metric),
                              (struct csv_unit){others[i].quantity, 1}, others[i].is_inclusive);
}

/* The top rows may be a process, "app (123)", and its threads, "Main Thread  0x1a2b". */
static thread_id read_thread(struct import *import, struct instruments_state *state, struct slice name, size_t depth)
{
    struct slice rest = name;
    uint64_t tid = 0;
    if (!depth)
        state->pid = 0;
    if (!depth && text_take_pid(&name, &state->pid))
        state->process_name = profile_intern(import->profile, name);
    else if (depth == (state->pid != 0) && text_to_address(text_take_last_word(&rest), &tid) && rest.size)
        name = slice_trim(rest);
    else
        return 0;
    string_id id = profile_intern(import->profile, name);
    return profile_intern_thread(import->profile,
                                 (struct thread){state->pid, (uint32_t)tid, id, state->pid ? state->process_name : 0});
}

static const char *read_row(struct tree_table *tree, void *context, struct outline_row *row)
{
    struct instruments_state *state = context;
    struct slice name = csv_row_cell(&tree->table.row, tree->table.name_column);
    if (!name.size)
        return "it has no symbol name";
    size_t indent = text_indent(tree->table.row.cells.items[tree->table.name_column]);
    state->root_indent = state->has_root ? MIN(state->root_indent, indent) : indent;
    state->has_root = true;
    row->depth = indent - state->root_indent;
    row->thread = read_thread(tree->table.import, state, name, row->depth);
    if (!row->thread)
        row->location =
            import_frame(tree->table.import, (struct foreign_frame){name, NAME_NATIVE, tree_table_module(tree)});
    return NULL;
}

static const struct tree_dialect dialect = {
    {"Symbol Name", is_header, "a Symbol Name column"}, choose_columns, "column of weights, bytes or counts", read_row};

static enum match instruments_detect(struct slice start)
{
    return csv_detect(start, &dialect.kind) ? MATCH_CERTAIN : MATCH_NONE;
}

static struct error *instruments_read(struct import *import)
{
    return tree_table_read(import, &dialect, &(struct instruments_state){0});
}

const struct importer instruments_text_importer = {"instruments-text", "a call tree from Instruments' Deep Copy",
                                                   instruments_detect, instruments_read, .reads_pasted_text = true};
