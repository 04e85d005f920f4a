/* The views that are a call tree: tree, callers and callees. */
#include "views/trees.h"

#include "views/heading.h"
#include "views/tree_rows.h"

static const char *const sort_keys[] = {"total", "name", NULL};

/* Without --limit, text leaves out nodes below this share of the tree. */
#define LEAST_SHARE 0.005

/* How many levels of branches are drawn when there is no terminal to fit. */
enum { MOST_LEVELS = 60 };

static void get_parent_share(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->is_blank = ((const struct call_row *)row)->parent_row < 0;
}

/* Going up, what the callers leave of a node tells nothing. */
static void get_self(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->is_blank = ((const struct call_row *)row)->is_upward;
}

static void get_name(const struct view_table *table, const void *item, struct view_cell *cell)
{
    const struct call_row *row = item;
    uint32_t merged = row->node.merged_stacks;
    cell->text = row->thread;
    cell->prefix = row->branches;
    if (merged && row->branches)
        cell->note = report_printf(table->report, " [↻ %s]", report_counted(table->report, merged, "stack"));
}

static const struct view_column columns[] = {
    {CELL_SHARE, "total", "Total", MEMBER(call_row, node.total)},
    {CELL_VALUE, NULL, "", MEMBER(call_row, node.total), .drop_rank = 2},
    {CELL_BAR, NULL, "", MEMBER(call_row, node.total), COLUMN_BROWSED, .drop_rank = 9, .least_window = WINDOW_WIDE},
    {CELL_PERCENT, NULL, "Parent", MEMBER(call_row, node.total), 0, STYLE_FAINT, MEMBER(call_row, parent_total),
     get_parent_share, .drop_rank = 1},
    {CELL_SHARE, "self", "Self", MEMBER(call_row, node.self), COLUMN_PRINTED | COLUMN_HIDES_ZERO, .get = get_self},
    {CELL_SHARE, NULL, "Self", MEMBER(call_row, node.self), COLUMN_BROWSED, .get = get_self, .drop_rank = 4},
    {CELL_VALUE, NULL, "", MEMBER(call_row, node.self), COLUMN_BROWSED, .get = get_self, .drop_rank = 5,
     .least_window = WINDOW_WIDER},
    {CELL_SAMPLES, "total_samples", "Samples", MEMBER(call_row, node.total_samples), .style = STYLE_FAINT,
     .drop_rank = 3, .least_window = WINDOW_WIDER},
    {CELL_FUNCTION, "name", "Function", MEMBER(call_row, node.function), COLUMN_MAIN,
     .second = MEMBER(call_row, node.inlined), .get = get_name, .least_width = 50, .cut = TEXT_CUT_MIDDLE},
    {CELL_TEXT, "module", "Module", MEMBER(call_row, node.function), COLUMN_BROWSED, STYLE_FAINT,
     .get = get_module_name, .drop_rank = 6, .least_window = WINDOW_WIDE},
    FUNCTION_DATA(MEMBER(call_row, node.function)),
    {CELL_COUNT, "depth", NULL, MEMBER(call_row, node.depth)},
    {CELL_ID, "parent", NULL, MEMBER(call_row, parent_row), COLUMN_JSON_DATA},
    {CELL_COUNT, "samples", NULL, MEMBER(call_row, node.self_samples)},
    {CELL_FLAG, "inlined", NULL, MEMBER(call_row, node.inlined)},
    {CELL_COUNT, "merged_stacks", NULL, MEMBER(call_row, node.merged_stacks)},
};

const struct row_type call_rows = ROW_TYPE("CallRow", call_row, columns);

static struct call_row describe_node(const struct call_tree *tree, uint32_t id, int64_t parent_row)
{
    const struct call_node *node = &tree->nodes.items[id];
    struct call_row row = {*node, tree->nodes.items[node->parent].total, parent_row,
                           node->thread ? call_tree_name(tree, id, true) : NULL, .is_upward = tree->upward};
    row.node.depth--;
    return row;
}

struct view_table call_rows_empty(struct report *report, bool is_upward)
{
    return (struct view_table){report, &call_rows, .whole = report->query->total,
                               .main_title = is_upward ? "Function, then its callers" : NULL};
}

struct view_table call_rows_of(struct report *report, const struct call_tree *tree, uint32_t node, struct call_row *row)
{
    struct view_table table = call_rows_empty(report, tree->upward);
    *row = describe_node(tree, node, 0);
    table.items = row;
    table.count = 1;
    table.largest = tree->nodes.items[0].total;
    return table;
}

/* An only child stays in its parent's column, so that long chains of calls do not run off the screen. */
struct branches {
    u32_vector levels;     /* by row */
    VECTOR(bool) going_on; /* by level: whether another sibling follows */
    size_t most_levels;
};

static void append_branches(struct branches *branches, const struct tree_row *row, struct buffer *out)
{
    bool forks = row->siblings > 1, is_top = row->parent_row == TREE_NO_ROW;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a parent's row comes first */
    size_t level = (is_top ? 0 : branches->levels.items[row->parent_row]) + forks;
    vector_push(&branches->levels, (uint32_t)level);
    vector_resize(&branches->going_on, level);
    if (forks)
        *vector_last(&branches->going_on) = !row->last;
    size_t first = 0;
    if (level > branches->most_levels) {
        first = level - branches->most_levels + 2;
        buffer_printf(out, "%3zu…", first);
    }
    for (size_t i = first; i < level; i++) {
        bool going_on = branches->going_on.items[i];
        buffer_append_string(out, forks && i + 1 == level ? (going_on ? "├ " : "└ ") : (going_on ? "│ " : "  "));
    }
}

/* In depth-first order, and so a flat list in JSON, whose readers give up on deep nesting. */
static void load(struct view_table *table, enum call_tree_kind kind)
{
    struct report *report = table->report;
    const char *sort = report->options.sort;
    struct call_tree_options options = {kind, &report->functions, .by_name = sort && strcmp(sort, "name") == 0};
    CLEANUP(call_tree_destroy_at) struct call_tree *tree = call_tree_create(report->query, &options);
    CLEANUP(vector_deinit) tree_rows chosen = {0};
    bool by_default = report->options.limit == REPORT_DEFAULT_LIMIT;
    bool left_out = tree_rows_choose(tree, table->printed, by_default ? LEAST_SHARE : 0, &chosen);
    if (!chosen.count && left_out)
        left_out = tree_rows_choose(tree, table->printed, 0, &chosen);

    size_t width = report->options.width;
    struct branches branches = {.most_levels = width ? (MAX(width, 64) - 52) / 3 : MOST_LEVELS};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct call_row *rows = arena_alloc(&report->arena, chosen.count * sizeof *rows);
    table->items = rows;
    vector_for_each (row, &chosen) {
        rows[table->count] =
            describe_node(tree, row->node, row->parent_row == TREE_NO_ROW ? -1 : (int64_t)row->parent_row);
        if (!report->is_data) {
            append_branches(&branches, row, &text);
            rows[table->count].branches = report_take_text(report, &text);
        }
        table->count++;
    }
    vector_deinit(&branches.levels);
    vector_deinit(&branches.going_on);
    table->main_title = tree->upward ? "Function, then its callers" : "Function, then what it calls";
    table->remark = left_out ? "Smaller calls are left out; --limit N shows N rows, and 0 all." : NULL;
}

/* The tree is built in order. */
static void keep_order(UNUSED struct view_table *table, UNUSED size_t key)
{
}

#define TREE_VIEW(name, title, kind, use, usual_rows)                                                                  \
    static void load_##name(struct view_table *table)                                                                  \
    {                                                                                                                  \
        load(table, kind);                                                                                             \
    }                                                                                                                  \
    static const struct table_type name##_table = {                                                                    \
        #name,     &call_rows, load_##name, sort_keys, usual_rows, "That function is in none of the selected stacks.", \
        keep_order};                                                                                                   \
    const struct view_type name##_view = {#name, title, &name##_table, .function_use = (use)}

TREE_VIEW(tree, "Tree", CALL_TREE_SELECTED, FUNCTION_REFUSED, 120);
TREE_VIEW(callers, "Callers", CALL_TREE_CALLERS, FUNCTION_REQUIRED, 60);
TREE_VIEW(callees, "Callees", CALL_TREE_CALLEES, FUNCTION_REQUIRED, 60);
