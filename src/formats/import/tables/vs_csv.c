/* Visual Studio's call tree: exported with a Level column, or copied with bars before the names, "|| - name". */
#include "formats/import/frames.h"
#include "formats/import/tables/tree_table.h"
#include "formats/text_scan.h"

/* Best first. Averages are left out, since they do not add up. */
static const struct {
    const char *column, *metric;
    struct csv_unit unit;
    bool is_inclusive;
} columns[] = {
    {"Self CPU [*", "cpu", {QUANTITY_TIME, NS_PER_MS}},
    {"Self CPU (ms)", "cpu", {QUANTITY_TIME, NS_PER_MS}},
    {"Total CPU [*", "cpu", {QUANTITY_TIME, NS_PER_MS}, true},
    {"Total CPU (ms)", "cpu", {QUANTITY_TIME, NS_PER_MS}, true},
    {"Exclusive Samples", "samples", {QUANTITY_COUNT, 1}},
    {"Inclusive Samples", "samples", {QUANTITY_COUNT, 1}, true},
    {"Elapsed Exclusive Time", "elapsed-time", {QUANTITY_TIME, NS_PER_MS}},
    {"Elapsed Inclusive Time", "elapsed-time", {QUANTITY_TIME, NS_PER_MS}, true},
    {"Application Exclusive Time", "application-time", {QUANTITY_TIME, NS_PER_MS}},
    {"Application Inclusive Time", "application-time", {QUANTITY_TIME, NS_PER_MS}, true},
    {"Exclusive Bytes", "bytes", {QUANTITY_BYTES, 1}},
    {"Exclusive Allocations", "allocations", {QUANTITY_COUNT, 1}},
    {"Exclusive Contentions", "contentions", {QUANTITY_COUNT, 1}},
    {"Elapsed Exclusive Time %", "elapsed-time", {QUANTITY_PERCENT, PERCENT_FACTOR}},
    {"Application Exclusive Time %", "application-time", {QUANTITY_PERCENT, PERCENT_FACTOR}},
    {"Self CPU (%)", "cpu", {QUANTITY_PERCENT, PERCENT_FACTOR}},
    {"Number of Calls", "calls", {QUANTITY_COUNT, 1}},
};

static bool is_header(const struct csv_row *row)
{
    return csv_row_find(row, "Function Name") != NO_COLUMN &&
           (csv_row_find(row, "Level") != NO_COLUMN || csv_row_find(row, "Total CPU*") != NO_COLUMN);
}

static void choose_columns(struct tree_table *tree)
{
    const struct csv_row *header = &tree->table.header;
    tree->table.name_column = csv_row_find(header, "Function Name");
    tree->module_column = MAX(csv_row_find(header, "Module Name"), csv_row_find(header, "Module"));
    for (size_t i = 0; i < ARRAY_COUNT(columns); i++)
        tree_table_add_column(tree, csv_row_find(header, columns[i].column), slice_from_string(columns[i].metric),
                              columns[i].unit, columns[i].is_inclusive);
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

static const char *read_row(struct tree_table *tree, UNUSED void *state, struct outline_row *row)
{
    const struct csv_table *table = &tree->table;
    struct slice name = csv_row_cell(&table->row, table->name_column);
    int level_column = csv_row_find(&table->header, "Level");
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

static enum match vs_detect(struct slice start)
{
    return csv_detect(start, &dialect.kind) ? MATCH_CERTAIN : MATCH_NONE;
}

static struct error *vs_read(struct import *import)
{
    return tree_table_read(import, &dialect, NULL);
}

const struct importer vs_csv_importer = {"vs-csv", "Visual Studio's call tree, as CSV", vs_detect, vs_read,
                                         .reads_pasted_text = true};
