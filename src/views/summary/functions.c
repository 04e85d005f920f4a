/* The summary's tables of the costliest code. */
#include <math.h>

#include "query/causes/causes.h"
#include "views/costs.h"
#include "views/ranks.h"
#include "views/summary/sections.h"

/* Without --limit, rows below this share are left out once there are LEAST_ROWS. */
#define LEAST_ROW_SHARE 0.005
#define LEAST_CALLEE_SHARE 0.1
#define LEAST_RANKED_SHARE 0.01

/* Code whose own instructions take less than this is a shell around libraries. */
#define SHELL_SHARE 0.1

enum { USUAL_ROWS = 8, LEAST_ROWS = 3, MODULES_IN_TEXT = 4, RANKED_ROWS = 5 };
enum { ROWS_WITH_CALLEES = 100 }; /* all that can have 1% */

void get_heat(UNUSED const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->style = style_for_share(cell->number, cell->whole);
}

struct code_row {
    struct own_cost cost;
    struct view_cell name, place;
    const char *callees;
};

typedef VECTOR(struct code_row) code_rows;

static const struct view_column code_columns[] = {
    {CELL_PERCENT, NULL, "", MEMBER(code_row, cost.value), .get = get_heat},
    {CELL_VALUE, "value", "", MEMBER(code_row, cost.value)},
    {CELL_BAR, NULL, "", MEMBER(code_row, cost.value), COLUMN_BROWSED},
    {CELL_FUNCTION, "name", "", MEMBER(code_row, name), COLUMN_MAIN, .least_width = 28, .cut = TEXT_CUT_MIDDLE},
    {CELL_PLACE, NULL, "", MEMBER(code_row, place), .least_width = 24, .cut = TEXT_CUT_START, .drop_rank = 1},
    {CELL_TEXT, NULL, "", MEMBER(code_row, callees), COLUMN_PRINTED, STYLE_LIBRARY, .least_width = 18, .drop_rank = 2},
    FUNCTION_DATA(MEMBER(code_row, cost.function)),
    {CELL_TEXT, "module", NULL, MEMBER(code_row, cost.function), .get = get_module_name},
    {CELL_PLACE, "file", NULL, MEMBER(code_row, cost.file), COLUMN_SUBJECT, .second = MEMBER(code_row, cost.line)},
    {CELL_VALUE, "in_library", NULL, MEMBER(code_row, cost.in_library)},
};

static const struct row_type code_rows_type = ROW_TYPE("CodeCost", code_row, code_columns);

static bool is_worth_a_row(const struct report *report, size_t row, int64_t value)
{
    return row < report_limit(report, USUAL_ROWS) && value &&
           (row < LEAST_ROWS || report->options.limit != REPORT_DEFAULT_LIMIT ||
            fabs((double)value) >= LEAST_ROW_SHARE * fabs((double)report->query->total));
}

static bool is_unnamed(const struct query *query, function_id function)
{
    return query->profile->functions.items[function].flags & FUNCTION_UNNAMED;
}

/* An address or the kernel's entry code tells the reader less than its module or its purpose. */
static struct slice describe_callee(const struct query *query, function_id function)
{
    if (is_unnamed(query, function) && query_function_module(query, function)[0])
        return slice_from_string(query_function_module(query, function));
    bool is_kernel = query_function_kind(query, function) == FRAME_KIND_KERNEL;
    enum cause cause = is_kernel ? cause_of_function(query, function) : CAUSE_NONE;
    return cause == CAUSE_PAGE_FAULT  ? SLICE("page faults")
           : cause == CAUSE_INTERRUPT ? SLICE("interrupts")
           : cause == CAUSE_SYSCALL   ? SLICE("system calls")
                                      : plain_call_name(query, function);
}

static const char *describe_callees(struct report *report, const struct own_cost *cost)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct slice names[OWN_COST_CALLEES];
    for (size_t i = 0; i < cost->callee_count; i++) {
        if ((double)cost->callees[i].value < LEAST_CALLEE_SHARE * (double)cost->value && (cost->function || i))
            break;
        names[i] = describe_callee(report->query, cost->callees[i].function);
        bool is_new = true;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_new &= !slice_equals(names[earlier], names[i]);
        if (is_new)
            buffer_printf(&text, "%s%.*s", i ? ", " : "", SLICE_ARGUMENTS(names[i]));
    }
    return report_take_text(report, &text);
}

/* Time under [unsampled] may well be the user's. */
static bool is_mostly_placeholder(const struct query *query, const struct own_cost *cost)
{
    return !cost->function && cost->callee_count && cost->callees[0].function &&
           query_function_kind(query, cost->callees[0].function) == FRAME_KIND_SYNTHETIC &&
           (double)cost->callees[0].value >= (1 - LEAST_CALLEE_SHARE) * (double)cost->value;
}

/* Code without a name is placed by a caller that has one. */
static struct code_row describe_code(struct report *report, const struct own_cost *cost)
{
    const struct query *query = report->query;
    bool is_placeholder = is_mostly_placeholder(query, cost);
    function_id function = is_placeholder ? cost->callees[0].function : cost->function;
    function_id caller =
        !cost->line && is_unnamed(query, cost->function) ? query_named_caller(query, cost->function) : 0;
    struct view_cell place = {.style = STYLE_FAINT, .function = caller, cost->file, cost->line};
    if (caller) {
        place.prefix = "under ";
        place.file = 0;
    }
    return (struct code_row){*cost, function_cell(function), place,
                             is_placeholder ? "" : describe_callees(report, cost)};
}

static void load_own_code(struct view_table *table)
{
    struct report *report = table->report;
    CLEANUP(vector_deinit) own_cost_table costs = {0};
    size_t limit = report_limit(report, USUAL_ROWS);
    query_own_costs(report->query, SIZE_MAX, report->is_data ? 0 : MAX(limit, ROWS_WITH_CALLEES), &costs);
    CLEANUP(vector_deinit) code_rows rows = {0};
    for (size_t row = 0; row < MIN(costs.count, limit); row++) {
        const struct own_cost *cost = &costs.items[row];
        if (report->is_data && cost->function)
            vector_push(&rows, (struct code_row){*cost, function_cell(cost->function)});
        else if (!report->is_data && is_worth_a_row(report, row, cost->value))
            vector_push(&rows, describe_code(report, cost));
    }
    view_table_fill(table, rows.items, rows.count);
    own_cost_table kept = {report_copy(report, costs.items, costs.count * sizeof *costs.items), costs.count};
    table->source = report_copy(report, &kept, sizeof kept);
}

const struct table_type own_code_table = {"own_code", &code_rows_type, load_own_code};

const own_cost_table *summary_own_costs(struct report *report)
{
    return report_table(report, &own_code_table)->source;
}

static const struct view_column summary_columns[] = {
    {CELL_TABLE, "own_code", NULL, MEMBER(view_cell, table), .rows = &code_rows_type}};

static void load_summary(struct view_table *table)
{
    view_table_fill(table, &(struct view_cell){.table = report_table(table->report, &own_code_table)}, 1);
}

static const struct row_type summary_rows = ROW_TYPE("Summary", view_cell, summary_columns, SHAPE_ONE);
const struct table_type summary_table = {"summary", &summary_rows, load_summary};

static void load_hottest(struct view_table *table)
{
    CLEANUP(vector_deinit) code_rows rows = {0};
    for_each_row (struct cost, cost, report_table(table->report, &functions_table)) {
        if (!is_worth_a_row(table->report, rows.count, cost->self))
            break;
        struct view_cell module = {.style = STYLE_FAINT,
                                   .text = query_function_module(table->report->query, cost->function)};
        vector_push(&rows, (struct code_row){{cost->function, cost->self}, {.function = cost->function}, module, ""});
    }
    view_table_fill(table, rows.items, rows.count);
}

const struct table_type hottest_table = {"hottest", &code_rows_type, load_hottest};

struct share_row {
    const char *name;
    int64_t value;
};

static const struct view_column share_columns[] = {
    {CELL_PERCENT, NULL, "", MEMBER(share_row, value)},
    {CELL_VALUE, "value", "", MEMBER(share_row, value)},
    {CELL_BAR, NULL, "", MEMBER(share_row, value)},
    {CELL_TEXT, "name", "", MEMBER(share_row, name), COLUMN_MAIN},
};

static const struct row_type share_rows = ROW_TYPE("Share", share_row, share_columns);

static void load_top_modules(struct view_table *table)
{
    const struct query *query = table->report->query;
    struct share_row rows[USUAL_ROWS];
    size_t count = 0;
    for_each_row (struct cost, cost, report_table(table->report, &modules_table)) {
        if (count < USUAL_ROWS && cost->module && (double)cost->self > LEAST_ROW_SHARE * (double)query->total)
            rows[count++] = (struct share_row){
                report_text(table->report, query->profile->modules.items[cost->module].name), cost->self};
    }
    view_table_fill(table, rows, count);
}

const struct table_type top_modules_table = {"top_modules", &share_rows, load_top_modules};

static void load_code_kinds(struct view_table *table)
{
    int64_t values[FRAME_KIND_COUNT] = {0};
    for_each_row (struct cost, cost, report_table(table->report, &functions_table))
        values[query_function_kind(table->report->query, cost->function)] += cost->self;
    struct share_row rows[FRAME_KIND_COUNT];
    size_t count = 0;
    for (size_t kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (values[kind] > 0)
            rows[count++] = (struct share_row){frame_kind_names[kind], values[kind]};
    view_table_fill(table, rows, count);
}

const struct table_type code_kinds_table = {"code_kinds", &share_rows, load_code_kinds};

/* Its title starts with the metric's name. */
static void add_section(struct report *report, const char *title, const char *remark, const struct table_type *type)
{
    const char *metric = report_metric_title(report);
    bool is_word = metric[0] && !metric[strspn(metric, "abcdefghijklmnopqrstuvwxyz")];
    report_add_section(report,
                       is_word ? report_printf(report, "%c%s %s", metric[0] - 'a' + 'A', metric + 1, title)
                               : report_printf(report, "%s %s", metric, title),
                       remark, type);
}

static void add_modules(struct report *report)
{
    const struct view_table *modules = report_table(report, &top_modules_table);
    if (modules->count < 2)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < MIN(modules->count, (size_t)MODULES_IN_TEXT); i++) {
        const struct share_row *module = view_row(modules, i);
        buffer_printf(&text, "%s%s %s", i ? ", " : "", module->name,
                      format_share(module->value, modules->whole, 0).text);
    }
    report_add_gap(report);
    report_add(report, (struct view_block){BLOCK_TEXT, report_take_text(report, &text), .label = "By module  ",
                                           .label_style = STYLE_STRONG});
}

/* The user's code is the better list where it has source lines, or does work of its own. Where it is only a shell
 * around libraries, as in a compiler's driver or an interpreter, the libraries' functions say more. */
void summary_add_functions(struct report *report)
{
    double outside = 0, without_stacks = 0, in_library = 0, with_lines = 0, total = (double)report->query->total;
    const own_cost_table *costs = summary_own_costs(report);
    vector_for_each (cost, costs) {
        outside += cost->function ? 0 : (double)cost->value;
        for (size_t i = 0; !cost->function && i < cost->callee_count; i++)
            if (query_function_kind(report->query, cost->callees[i].function) == FRAME_KIND_SYNTHETIC)
                without_stacks += (double)cost->callees[i].value;
        in_library += cost->function ? (double)cost->in_library : 0;
        with_lines += cost->line ? (double)cost->value : 0;
    }
    total -= without_stacks;
    outside -= without_stacks;
    bool has_source = with_lines > total / 10,
         is_shell = !has_source && total - in_library - outside < SHELL_SHARE * total;
    bool shows_own = has_source || (!is_shell && in_library > 0);
    if (shows_own)
        add_section(report, "in your code", " (library time counted in its caller)", &own_code_table);
    if (!shows_own || outside > total / 2) {
        add_section(report, "by function", " (not counting what it calls)", &hottest_table);
        add_modules(report);
    }
}

static const struct view_column ranked_columns[] = {
    RANK_SPREAD_COLUMNS(MEMBER(cost, function)),
    {CELL_FUNCTION, NULL, "Function", MEMBER(cost, function), COLUMN_MAIN, .least_width = 24, .cut = TEXT_CUT_MIDDLE},
};

static void load_ranked(struct view_table *table)
{
    struct report *report = table->report;
    const struct rank_cost *costs = table->source = report_rank_costs(report);
    const own_cost_table *own_costs = summary_own_costs(report);
    struct cost rows[RANKED_ROWS];
    size_t count = 0;
    vector_for_each (own, own_costs) {
        if (!costs || count == RANKED_ROWS || (double)own->value < LEAST_RANKED_SHARE * (double)report->query->total)
            break;
        /* Where the time is in one call, such as MPI_Allreduce, that is what to compare. */
        bool is_call = own->callee_count && own->callees[0].value > own->value / 2;
        function_id function = is_call ? query_function_id(report->query, own->callees[0].function) : own->function;
        bool is_new = own->function && costs[function].total.most;
        for (size_t earlier = 0; earlier < count; earlier++)
            is_new &= rows[earlier].function != function;
        if (is_new)
            rows[count++] = (struct cost){.function = function};
    }
    view_table_fill(table, rows, count);
}

void summary_add_ranks(struct report *report)
{
    static const struct row_type rows = ROW_TYPE("RankedFunction", cost, ranked_columns);
    static const struct table_type table = {"per_rank", &rows, load_ranked};
    add_section(report, "per rank", " (with all that each function calls)", &table);
}
