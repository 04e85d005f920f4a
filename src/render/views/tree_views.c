/* The views that are a call tree: tree, callers and callees. */
#include "render/views/heading.h"
#include "views/tree_rows.h"

enum { BY_TOTAL, BY_NAME };
static const char *const sort_keys[] = {"total", "name", NULL};

/* Without --limit, text leaves out nodes below this share of the tree. */
#define LEAST_SHARE 0.005

/* How many levels of branches are drawn when there is no terminal to fit. */
enum { MOST_LEVELS = 60 };

static struct call_tree *create_tree(const struct report *report, enum call_tree_kind kind)
{
    struct call_tree_options options = {kind, &report->functions, .by_name = report->sort == BY_NAME};
    return call_tree_create(report->query, &options);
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

static void add_row(const struct report *report, const struct call_tree *tree, const struct tree_row *row,
                    struct branches *branches, struct table *table)
{
    const struct call_node *node = &tree->nodes.items[row->node];
    report_add_value(report, table, node->total);
    table_add(table, STYLE_FAINT,
              node->depth > 1 ? format_share(node->total, tree->nodes.items[node->parent].total, 0).text : "");
    table_add(table, style_for_share(node->self, report->query->total),
              node->self && !tree->upward ? format_share(node->self, report->query->total, 1).text : "");
    report_add_samples(report, table, node->total_samples);

    CLEANUP(buffer_deinit) struct buffer prefix = {0};
    CLEANUP(buffer_deinit) struct buffer suffix = {0};
    struct table_cell cell = report_function_cell(report, node->function, node->inlined);
    append_branches(branches, row, &prefix);
    buffer_append_string(&suffix, cell.suffix);
    if (node->merged_stacks) {
        buffer_append_string(&suffix, " [↻ ");
        append_counted(&suffix, node->merged_stacks, "stack");
        buffer_append_char(&suffix, ']');
    }
    cell.prefix = buffer_string(&prefix);
    cell.suffix = buffer_string(&suffix);
    table_add_cell(table, cell);
}

static void write_text(const struct report *report, enum call_tree_kind kind)
{
    CLEANUP(call_tree_destroy_at) struct call_tree *tree = create_tree(report, kind);
    const struct table_column columns[] = {
        COLUMN_NUMBER("Total", 0),
        COLUMN_NUMBER("", 2),
        COLUMN_NUMBER("Parent", 1),
        COLUMN_NUMBER("Self", 0),
        COLUMN_NUMBER("Samples", 3),
        {tree->upward ? "Function, then its callers" : "Function, then what it calls", .least_width = 50,
         .cut = TEXT_CUT_MIDDLE},
    };
    CLEANUP(vector_deinit) tree_rows rows = {0};
    bool by_default = report->options->limit == REPORT_DEFAULT_LIMIT;
    bool left_out = tree_rows_choose(tree, report->limit, by_default ? LEAST_SHARE : 0, &rows);
    if (!rows.count && left_out)
        left_out = tree_rows_choose(tree, report->limit, 0, &rows);

    size_t width = report->options->width;
    struct branches branches = {.most_levels = width ? (MAX(width, 64) - 52) / 3 : MOST_LEVELS};
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    vector_for_each (row, &rows)
        add_row(report, tree, row, &branches, &table);
    vector_deinit(&branches.levels);
    vector_deinit(&branches.going_on);
    report_write_table(report, &table, 0);
    if (!rows.count)
        report_write_line(report, STYLE_WARM, 0, "That function is in none of the selected stacks.");
    if (left_out)
        report_write_line(report, STYLE_FAINT, 0, "Smaller calls are left out; --limit N shows N rows, and 0 all.");
}

/* A flat list, since JSON readers give up on deep nesting. */
static void write_json(const struct report *report, enum call_tree_kind kind, const char *key, struct json *json)
{
    CLEANUP(call_tree_destroy_at) struct call_tree *tree = create_tree(report, kind);
    CLEANUP(vector_deinit) tree_rows rows = {0};
    tree_rows_choose(tree, report->limit, 0, &rows);
    json_begin_array(json, key);
    vector_for_each (row, &rows) {
        const struct call_node *node = &tree->nodes.items[row->node];
        json_begin_object(json, NULL);
        report_json_function(report, node->function, json);
        json_unsigned(json, "depth", node->depth - 1);
        json_integer(json, "parent", row->parent_row == TREE_NO_ROW ? -1 : (int64_t)row->parent_row);
        report_json_value(report, "self", node->self, json);
        report_json_value(report, "total", node->total, json);
        json_unsigned(json, "samples", node->self_samples);
        json_unsigned(json, "total_samples", node->total_samples);
        json_bool(json, "inlined", node->inlined);
        json_unsigned(json, "merged_stacks", node->merged_stacks);
        json_end_object(json);
    }
    json_end_array(json);
}

#define TREE_VIEW(name, kind, function_use, text_limit)                                                                \
    static void write_##name(const struct report *report)                                                              \
    {                                                                                                                  \
        write_text(report, kind);                                                                                      \
    }                                                                                                                  \
    static void write_##name##_json(const struct report *report, struct json *json)                                    \
    {                                                                                                                  \
        write_json(report, kind, #name, json);                                                                         \
    }                                                                                                                  \
    const struct report_view name##_view = {                                                                           \
        #name, sort_keys, function_use, text_limit, .write_text = write_##name, .write_json = write_##name##_json}

TREE_VIEW(tree, CALL_TREE_SELECTED, FUNCTION_REFUSED, 120);
TREE_VIEW(callers, CALL_TREE_CALLERS, FUNCTION_REQUIRED, 60);
TREE_VIEW(callees, CALL_TREE_CALLEES, FUNCTION_REQUIRED, 60);
