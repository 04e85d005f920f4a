/* Visual Studio's call tree: exported with a Level column, or copied with bars before the names, "|| - name". */
#include "formats/import/frames.h"
#include "formats/import/tables/tree_table.h"
#include "formats/text/scan.h"

struct vs_state {
    int level_column;
};

/* Best first. Averages are left out, since they do not add up. */
static const struct tree_column columns[] = {
    {"Self CPU [*|Self CPU (ms)", "cpu", {CSV_TIME, NS_PER_MS}},
    {"Total CPU [*|Total CPU (ms)", "cpu", {CSV_TIME, NS_PER_MS}, true},
    {"Exclusive Samples", "samples", {CSV_COUNT, 1}},
    {"Inclusive Samples", "samples", {CSV_COUNT, 1}, true},
    {"Elapsed Exclusive Time", "elapsed-time", {CSV_TIME, NS_PER_MS}},
    {"Elapsed Inclusive Time", "elapsed-time", {CSV_TIME, NS_PER_MS}, true},
    {"Application Exclusive Time", "application-time", {CSV_TIME, NS_PER_MS}},
    {"Application Inclusive Time", "application-time", {CSV_TIME, NS_PER_MS}, true},
    {"Exclusive Bytes", "bytes", {CSV_BYTES, 1}},
    {"Exclusive Allocations", "allocations", {CSV_COUNT, 1}},
    {"Exclusive Contentions", "contentions", {CSV_COUNT, 1}},
    {"Elapsed Exclusive Time %", "elapsed-time", {CSV_PERCENT, PERCENT_FACTOR}},
    {"Application Exclusive Time %", "application-time", {CSV_PERCENT, PERCENT_FACTOR}},
    {"Self CPU (%)", "cpu", {CSV_PERCENT, PERCENT_FACTOR}},
    {"Number of Calls", "calls", {CSV_COUNT, 1}},
};

static bool is_header(const struct csv_row *row)
{
    return csv_row_has(row, "Function Name") && csv_row_has(row, "Level|Total CPU*");
}

static void choose_columns(struct tree_table *tree)
{
    const struct csv_row *header = &tree->table.header;
    tree->table.name_column = csv_row_find(header, "Function Name");
    tree->module_column = csv_row_find(header, "Module Name|Module");
    ((struct vs_state *)tree->state)->level_column = csv_row_find(header, "Level");
    tree_table_add_columns(tree, columns, ARRAY_COUNT(columns));
}

static size_t take_bars(struct slice *name)
{
    size_t depth = 0;
    while (text_take_prefix(name, "|"))
        depth++;
    *name = slice_trim(*name);
    if (!text_take_prefix(name, "+ "))
        text_take_prefix(name, "- ");
    return depth;
}

static const char *read_row(struct tree_table *tree, struct call_outline_row *row)
{
    const struct csv_table *table = &tree->table;
    struct slice name = tree_table_name(tree);
    int level_column = ((struct vs_state *)tree->state)->level_column;
    int64_t level = 0;
    if (level_column != NO_COLUMN && !text_to_count(csv_row_cell(&table->row, level_column), &level))
        return "its level is not a number";
    row->depth = level_column != NO_COLUMN ? (size_t)level : take_bars(&name);
    if (!name.size)
        return "it has no function name";
    uint32_t pid = 0;
    if (!row->depth && (text_take_pid(&name, &pid) || text_has_word(slice_skip(name, name.size - 4), ".exe")))
        row->thread = import_thread(table->import, name, pid, 0);
    else
        row->location =
            import_frame(table->import, (struct foreign_frame){name, NAME_AS_WRITTEN, tree_table_module(tree)});
    return NULL;
}

static const struct tree_dialect dialect = {{"Function Name", is_header, "the columns Level and Function Name"},
                                            choose_columns,
                                            "column of samples, times or calls",
                                            read_row};

TREE_TABLE_IMPORTER(vs_csv, dialect, &(struct vs_state){0})
