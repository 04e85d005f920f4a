/* The views that are a table of costs: functions, lines and modules. */
#include "views/costs.h"

#include "views/ranks.h"

const char *const cost_sort_keys[] = {"self", "total", "samples", "name", "module", NULL};
static const char *const module_sort_keys[] = {"self", "total", "samples", "name", NULL};

enum { USUAL_ROWS = 40 };
static const char not_found[] = "That function is in none of the selected stacks.";

/* clang-format off */
#define COST_COLUMNS                                                                                                   \
    {CELL_SHARE, "self", "Self", MEMBER(cost, self)},                                                                   \
    {CELL_VALUE, NULL, "", MEMBER(cost, self), .drop_rank = 1},                                                         \
    {CELL_BAR, NULL, "", MEMBER(cost, self), .drop_rank = 9, .least_window = WINDOW_WIDE},                              \
    {CELL_SHARE, "total", "Total", MEMBER(cost, total)},                                                                \
    {CELL_VALUE, NULL, "", MEMBER(cost, total), .drop_rank = 3, .least_window = WINDOW_WIDE},                           \
    {CELL_SAMPLES, "samples", "Samples", MEMBER(cost, self_samples), .style = STYLE_FAINT, .drop_rank = 4,              \
     .least_window = WINDOW_WIDER},                                                                                    \
    {CELL_COUNT, "total_samples", NULL, MEMBER(cost, total_samples)}

#define FUNCTION_COLUMNS(width)                                                                                        \
    {CELL_FUNCTION, "name", "Function", MEMBER(cost, function), COLUMN_MAIN, .second = MEMBER(cost, inlined),            \
     .least_width = (width), .cut = TEXT_CUT_MIDDLE},                                                                  \
    FUNCTION_DATA(MEMBER(cost, function)),                                                                              \
    {CELL_FLAG, "inlined", NULL, MEMBER(cost, inlined)}
/* clang-format on */

static void fill(struct view_table *table, const cost_table *costs)
{
    view_table_fill(table, costs->items, costs->count);
    table->largest = 0;
    vector_for_each (cost, costs)
        table->largest = MAX(table->largest, cost->self);
}

static void sort_costs(struct view_table *table, size_t key)
{
    CLEANUP(vector_deinit) cost_table costs = {0};
    for_each_row (struct cost, cost, table)
        vector_push(&costs, *cost);
    cost_table_sort(&costs, table->report->query, (enum cost_order)key);
    for (size_t row = 0; row < costs.count; row++)
        ((struct cost *)table->items)[row] = costs.items[row];
}

static const struct view_column function_columns[] = {
    COST_COLUMNS,
    RANK_SPREAD_COLUMNS(MEMBER(cost, function)),
    RANK_SPREAD_DATA(MEMBER(cost, function)),
    {CELL_TEXT, "module", "Module", MEMBER(cost, function), .style = STYLE_FAINT, .get = get_module_name,
     .least_width = 12, .drop_rank = 2},
    FUNCTION_COLUMNS(36),
    {CELL_PLACE, "file", "Source", MEMBER(cost, file), COLUMN_BROWSED, STYLE_FAINT, MEMBER(cost, line),
     .cut = TEXT_CUT_START, .drop_rank = 5, .least_window = WINDOW_WIDER},
};

extern const struct view_type functions_view;

/* Every JSON report lists the functions, and --function is then meant for its view. */
static void load_functions(struct view_table *table)
{
    const struct report *report = table->report;
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_function_costs(report->query, &costs);
    size_t kept = 0;
    vector_for_each (cost, &costs)
        if (report->view != &functions_view || !report->functions.ids.count ||
            function_set_has(&report->functions, cost->function))
            costs.items[kept++] = *cost;
    costs.count = kept;
    fill(table, &costs);
    table->source = report_rank_costs(table->report);
}

static const struct row_type function_rows = ROW_TYPE("FunctionRow", cost, function_columns);
const struct table_type functions_table = {"functions", &function_rows, load_functions, cost_sort_keys,
                                           USUAL_ROWS,  not_found,      sort_costs};
const struct view_type functions_view = {"functions", "Functions", &functions_table, .function_use = FUNCTION_OPTIONAL};

static const struct view_column line_columns[] = {
    COST_COLUMNS,
    {CELL_PLACE, "file", "Line", MEMBER(cost, file), COLUMN_SUBJECT, STYLE_FAINT, MEMBER(cost, line), .least_width = 18,
     .cut = TEXT_CUT_START},
    FUNCTION_COLUMNS(32),
    {CELL_TEXT, "module", NULL, MEMBER(cost, function), .get = get_module_name},
};

static void load_lines(struct view_table *table)
{
    const struct report *report = table->report;
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_line_costs(report->query, report->functions.ids.count ? &report->functions : NULL, &costs);
    fill(table, &costs);
    bool has_lines = !costs.count;
    vector_for_each (cost, &costs)
        has_lines |= cost->line != 0;
    table->remark = has_lines ? NULL : "No lines are known for this code. They come from debug information (-g).";
}

static const struct row_type line_rows = ROW_TYPE("LineRow", cost, line_columns);
static const struct table_type lines_table = {"lines",    &line_rows, load_lines, cost_sort_keys,
                                              USUAL_ROWS, not_found,  sort_costs};
const struct view_type lines_view = {"lines", "Lines", &lines_table, .function_use = FUNCTION_OPTIONAL};

static const struct module *module_of(const struct view_table *table, const void *row)
{
    return &table->report->query->profile->modules.items[((const struct cost *)row)->module];
}

static void get_name(const struct view_table *table, const void *row, struct view_cell *cell)
{
    static const enum style styles[MODULE_KIND_COUNT] = {
        [MODULE_SYSTEM] = STYLE_LIBRARY, [MODULE_KERNEL] = STYLE_KERNEL, [MODULE_JIT] = STYLE_JIT};
    const struct module *module = module_of(table, row);
    cell->style = cell->number ? styles[module->kind] : STYLE_FAINT;
    cell->text = cell->number || table->report->is_data ? report_text(table->report, module->name) : "[no module]";
}

static void get_path(const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->number = module_of(table, row)->path;
}

static void get_folder(const struct view_table *table, const void *row, struct view_cell *cell)
{
    struct slice path = profile_slice(table->report->query->profile, module_of(table, row)->path);
    cell->text = arena_copy(&table->report->arena, slice_take(path, path.size - slice_basename(path).size));
}

static void get_build_id(const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->number = module_of(table, row)->build_id;
}

static const struct view_column module_columns[] = {
    COST_COLUMNS,
    {CELL_TEXT, "name", "Module", MEMBER(cost, module), COLUMN_MAIN, .get = get_name, .least_width = 24,
     .cut = TEXT_CUT_MIDDLE},
    {CELL_TEXT, NULL, "Folder", .style = STYLE_FAINT, .get = get_folder, .least_width = 20, .cut = TEXT_CUT_START,
     .drop_rank = 5, .least_window = WINDOW_WIDE},
    {CELL_TEXT, "path", .get = get_path},
    {CELL_TEXT, "build_id", .get = get_build_id},
};

static void load_modules(struct view_table *table)
{
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_module_costs(table->report->query, &costs);
    fill(table, &costs);
}

static struct narrowing narrow_to_module(const struct view_table *table, const void *row)
{
    const char *name = report_text(table->report, module_of(table, row)->name);
    return (struct narrowing){*name ? "module" : NULL, report_glob(table->report, name)};
}

static const struct row_type module_rows = ROW_TYPE("ModuleRow", cost, module_columns);
const struct table_type modules_table = {"modules",  &module_rows,       load_modules,    module_sort_keys,
                                         USUAL_ROWS, .sort = sort_costs, narrow_to_module};
const struct view_type modules_view = {"modules", "Modules", &modules_table};
