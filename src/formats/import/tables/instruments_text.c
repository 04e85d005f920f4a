/* A call tree that was copied out of Instruments with Deep Copy. Depth is the run of spaces before the name. */
#include "formats/import/frames.h"
#include "formats/import/tables/tree_table.h"
#include "formats/text/scan.h"

struct instruments_state {
    bool has_root;
    size_t root_indent;
    uint32_t pid;
    string_id process_name;
};

static bool is_header(const struct csv_row *row)
{
    return csv_row_has(row, "Symbol Name*");
}

/* The unit of the weights is that of the first row's total. A bare number is in milliseconds, if it is a time. */
static void choose_weight(struct tree_table *tree)
{
    const struct csv_row *header = &tree->table.header;
    int total = csv_row_find(header, "Weight|Running Time"), self = csv_row_find(header, "Self Weight|Self (ms)|Self");
    struct csv_unit unit = {CSV_COUNT, 1};
    int64_t value;
    csv_value(&tree->table, total != NO_COLUMN ? total : self, &unit, &value);
    if (csv_row_has(header, "Self (ms)"))
        unit.quantity = CSV_TIME;
    unit.factor = unit.quantity == CSV_TIME ? NS_PER_MS : 1;
    const char *name = unit.quantity == CSV_TIME ? "cpu" : unit.quantity == CSV_CYCLES ? "cycles" : "weight";
    tree_table_add_column(tree, self != NO_COLUMN ? self : total, slice_from_string(name), unit, self == NO_COLUMN);
}

static void choose_columns(struct tree_table *tree)
{
    static const struct tree_column others[] = {
        {"Self Bytes", "bytes", {CSV_BYTES, 1}},
        {"Bytes Used", "bytes", {CSV_BYTES, 1}, true},
        {"Self Count", "allocations", {CSV_COUNT, 1}},
        {"Count", "allocations", {CSV_COUNT, 1}, true},
        {"Self # Samples|# Self", "samples", {CSV_COUNT, 1}},
        {"# Samples", "samples", {CSV_COUNT, 1}, true},
    };
    const struct csv_row *header = &tree->table.header;
    tree->table.name_column = csv_row_find(header, "Symbol Name*");
    tree->module_column = csv_row_find(header, "Library");
    choose_weight(tree);
    tree_table_add_columns(tree, others, ARRAY_COUNT(others));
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

static const char *read_row(struct tree_table *tree, struct call_outline_row *row)
{
    struct instruments_state *state = tree->state;
    struct slice name = tree_table_name(tree);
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

TREE_TABLE_IMPORTER(instruments_text, dialect, &(struct instruments_state){0})
