/* VTune's top-down report, with a leading space for each level; and its flat hotspots report. */
#include "formats/import/frames.h"
#include "formats/import/tables/tree_table.h"
#include "formats/text/scan.h"

struct vtune_state {
    int file_column;
    bool has_total;
};

static bool is_header(const struct csv_row *row)
{
    bool has_function = csv_row_has(row, "Function");
    if (csv_row_has(row, "Function Stack"))
        return !has_function;
    return has_function && csv_row_has(row, "CPU Time");
}

/* Rates and percentages do not add up, so only times and counts become metrics. */
static void choose_column(struct tree_table *tree, int column, struct slice name)
{
    static const char *const counts[] = {"Count", "Clockticks", "Instructions Retired", "Samples"};
    bool is_count = false;
    for (size_t i = 0; i < ARRAY_COUNT(counts); i++)
        is_count |= text_has_word(name, counts[i]);
    if (slice_find(name, "%"))
        return;
    if (is_count)
        tree_table_add_column(tree, column, name, (struct csv_unit){CSV_COUNT, 1}, false);
    else if (text_has_word(name, "Time"))
        tree_table_add_column(tree, column,
                              name.size == strlen("CPU Time") && text_has_word(name, "CPU") ? SLICE("cpu") : name,
                              (struct csv_unit){CSV_TIME, NS_PER_SECOND}, false);
}

static void choose_columns(struct tree_table *tree)
{
    const struct csv_row *header = &tree->table.header;
    bool is_flat = !csv_row_has(header, "Function Stack");
    tree->table.name_column = csv_row_find(header, "Function Stack|Function");
    tree->module_column = csv_row_find(header, "Module");
    ((struct vtune_state *)tree->state)->file_column = csv_row_find(header, "Source File");
    choose_column(tree, csv_row_find(header, is_flat ? "CPU Time" : "CPU Time:Self"), SLICE("CPU Time"));
    for (int column = 0; (size_t)column < header->cells.count; column++) {
        struct slice name = csv_row_cell(header, column), part;
        if (is_flat || (text_cut_last(name, ":", &name, &part) && text_has_word(part, "Self") && part.size == 4))
            choose_column(tree, column, name);
    }
}

static const char *read_row(struct tree_table *tree, struct call_outline_row *row)
{
    struct vtune_state *state = tree->state;
    const struct csv_table *table = &tree->table;
    struct slice name = tree_table_name(tree);
    if (!name.size)
        return "it has no function";
    row->depth = text_indent(table->row.cells.items[table->name_column]);
    struct slice file = csv_row_cell(&table->row, state->file_column);
    bool is_total = !row->depth && slice_is(name, "Total");
    if (is_total && state->has_total) {
        row->depth = OUTLINE_NO_ROW;
        return "a second total";
    }
    state->has_total |= is_total;
    if (!is_total)
        row->location =
            import_frame(table->import, (struct foreign_frame){name, NAME_AS_WRITTEN, tree_table_module(tree),
                                                               .file = slice_is(file, "[Unknown]") ? SLICE("") : file});
    return NULL;
}

static const struct tree_dialect dialect = {{"Function", is_header, "a Function Stack column"},
                                            choose_columns,
                                            "column of self time, which -column=\"CPU Time:Self\" adds",
                                            read_row};

TREE_TABLE_IMPORTER(vtune_csv, dialect, &(struct vtune_state){0})
