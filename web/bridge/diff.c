/* The comparison's verdict, flame graph, functions and lines. src/views/diff/protocol.ts has the types. */
#include "compared.h"
#include "methods.h"
#include "query/names/portable_regex.h"
#include "render/diff/parts.h"
#include "views/flame.h"

/* Each is an element of the page. */
enum { MAX_BOXES = 6000, MAX_WIDTH = 16384, LEAST_BOX_PIXELS = 2 };

static const char *change_kind(const struct diff_change *change)
{
    if (!change->significant)
        return "noise";
    if (!change->value[DIFF_BASE] || !change->value[DIFF_NEW])
        return change->value[DIFF_NEW] ? "added" : "removed";
    return change->delta > 0 ? "grew" : "shrank";
}

static void write_change(struct json *json, const char *key, const struct comparison *comparison,
                         const struct diff_change *change)
{
    if (!change->value[DIFF_BASE] && !change->value[DIFF_NEW])
        return;
    json_begin_object(json, key);
    json_string(json, "kind", change_kind(change));
    json_integer(json, "strength", (int64_t)(diff_strength(change) * 100));
    json_string(json, "base", diff_format_value(comparison, change->value[DIFF_BASE]).text);
    json_string(json, "new", diff_format_value(comparison, change->value[DIFF_NEW]).text);
    json_string(json, "delta", diff_format_delta(comparison, change->delta).text);
    json_string(json, "margin", change->margin ? diff_format_value(comparison, change->margin).text : "");
    json_string(json, "relative", diff_format_relative(change).text);
    json_string(json, "shares", diff_format_shares(comparison, change).text);
    json_end_object(json);
}

static void write_function(struct json *json, const struct comparison *comparison, const struct request *request,
                           uint32_t index)
{
    const struct diff_function *function = &comparison->functions.items[index];
    json_unsigned(json, "function", index);
    json_string(json, "name", request_flag(request, "fullNames") ? function->name : function->short_name);
    json_string(json, "kind", frame_kind_names[function->kind]);
}

struct error *answer_diff(struct result *result, const struct request *request, struct json *json)
{
    struct diff_tree *tree;
    TRY(compared_tree(result, request, &tree));
    const struct comparison *comparison = tree->comparison;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    diff_append_verdict(comparison, &text);
    json_slice(json, "verdict", buffer_slice(&text));
    json_string(json, "outcome", diff_outcome(comparison));
    json_begin_array(json, "causes");
    vector_for_each (cause, &comparison->causes) {
        json_begin_object(json, NULL);
        write_function(json, comparison, request, cause->function);
        write_change(json, "total", comparison, &cause->change);
        text.size = 0;
        diff_append_cause(comparison, cause, &text);
        json_slice(json, "text", buffer_slice(&text));
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "notes");
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        const char *title = comparison->sides[side].title;
        text.size = 0;
        buffer_printf(&text, "%s: %s%s", side == DIFF_BASE ? "Base" : "New", title, *title ? ", " : "");
        diff_append_runs(&comparison->sides[side], &text);
        buffer_append_char(&text, '.');
        json_slice(json, NULL, buffer_slice(&text));
    }
    owned_strings notes = {0};
    diff_list_notes(comparison, &notes);
    vector_for_each (note, &notes)
        json_string(json, NULL, *note);
    owned_strings_clear(&notes);
    json_end_array(json);
    return NULL;
}

/* As far as the tree has it. `path` is functions with dots between them. */
static uint32_t follow_path(struct diff_tree *tree, struct slice path)
{
    uint32_t id = 0;
    uint64_t function;
    for (struct slice step; slice_split(&path, '.', &step) && slice_to_u64(step, 10, &function);) {
        const struct diff_node *node = diff_tree_expand(tree, id);
        uint32_t child = node->first_child, end = child + node->child_count;
        while (child < end && tree->nodes.items[child].function != function)
            child++;
        if (child == end)
            break;
        id = child;
    }
    return id;
}

static void write_box(struct json *json, const struct diff_tree *tree, const struct request *request,
                      struct flame_box box)
{
    const struct diff_node *node = &tree->nodes.items[box.node];
    json_begin_object(json, NULL);
    if (box.node)
        write_function(json, tree->comparison, request, node->function);
    else
        json_string(json, "name", diff_tree_name(tree, 0, false));
    json_unsigned(json, "node", box.node);
    json_unsigned(json, "parent", node->parent);
    json_unsigned(json, "depth", node->depth);
    json_number(json, "start", box.start);
    json_number(json, "width", box.width);
    write_change(json, "total", tree->comparison, &node->total);
    json_end_object(json);
}

struct error *answer_diff_flame(struct result *result, const struct request *request, struct json *json)
{
    struct diff_tree *tree;
    TRY(compared_tree(result, request, &tree));
    const char *side = request_text(request, "widths");
    enum diff_side widths = strcmp(side, "base") == 0 ? DIFF_BASE : strcmp(side, "new") == 0 ? DIFF_NEW : DIFF_SIDES;
    uint32_t top = follow_path(tree, slice_from_string(request_text(request, "focus")));
    double least_width = (double)LEAST_BOX_PIXELS / MAX(request_count(request, "width", MAX_WIDTH), 1);
    CLEANUP(flame_graph_deinit) struct flame_graph graph = {0};
    flame_lay_out_diff(&graph, tree, widths, &(struct flame_view){.zoom = top, .width = 1, .least_width = least_width});
    size_t limit = tree->nodes.items[top].depth + MAX_BOXES;
    json_bool(json, "cut", graph.boxes.count > limit);
    json_begin_array(json, "boxes");
    for (size_t i = 0; i < MIN(graph.boxes.count, limit); i++)
        write_box(json, tree, request, graph.boxes.items[i]);
    json_end_array(json);
    return NULL;
}

/* As the other views' search boxes do: by a part of the name, or by /REGEX/. */
static struct error *keep_matches(const struct comparison *comparison, const char *search, u32_vector *indexes)
{
    struct slice text = slice_from_string(search);
    bool is_regex = text.size > 2 && slice_starts_with(text, "/") && slice_ends_with(text, "/");
    regex_t regex;
    if (is_regex)
        TRY(portable_regex_compile(&regex, (struct slice){text.data + 1, text.size - 2}));
    size_t kept = 0;
    vector_for_each (index, indexes) {
        const struct diff_function *function = &comparison->functions.items[*index];
        if (is_regex
                ? !regexec(&regex, function->name, 0, NULL, 0) || !regexec(&regex, function->short_name, 0, NULL, 0)
                : strcasestr(function->name, search) || strcasestr(function->short_name, search))
            indexes->items[kept++] = *index;
    }
    indexes->count = kept;
    if (is_regex)
        regfree(&regex);
    return NULL;
}

struct error *answer_diff_functions(struct result *result, const struct request *request, struct json *json)
{
    struct diff_tree *tree;
    TRY(compared_tree(result, request, &tree));
    const struct comparison *comparison = tree->comparison;
    enum diff_order order = 0;
    while (diff_order_names[order] && strcmp(diff_order_names[order], request_text(request, "sort")) != 0)
        order++;
    CLEANUP(vector_deinit) u32_vector indexes = {0};
    comparison_order(comparison, order, &indexes);
    TRY(keep_matches(comparison, request_text(request, "search"), &indexes));

    bool reversed = request_flag(request, "reversed");
    double wanted = request_number(request, "function");
    int64_t selected = -1;
    struct row_window window = begin_rows(request, indexes.count, json);
    for (size_t row = 0; row < indexes.count; row++) {
        uint32_t index = indexes.items[reversed ? indexes.count - 1 - row : row];
        selected = index == wanted ? (int64_t)row : selected;
        if (row < window.first || row >= window.end)
            continue;
        json_begin_object(json, NULL);
        write_function(json, comparison, request, index);
        write_change(json, "self", comparison, &comparison->functions.items[index].self);
        write_change(json, "total", comparison, &comparison->functions.items[index].total);
        json_end_object(json);
    }
    json_end_array(json);
    json_integer(json, "selected", selected);
    return NULL;
}

static void write_line(struct json *json, const struct comparison *comparison, const struct diff_line *line,
                       enum diff_side side, bool with_cost)
{
    json_begin_object(json, NULL);
    json_unsigned(json, "line", line->line[side]);
    json_slice(json, "text", line->text[side].data ? line->text[side] : SLICE(""));
    bool differs = line->text[side].data && (line->edited || !line->line[!side]);
    json_string(json, "mark", !differs ? "" : side == DIFF_NEW ? "+" : "-");
    if (with_cost)
        write_change(json, "total", comparison, &line->total);
    json_end_object(json);
}

struct error *answer_diff_lines(struct result *result, const struct request *request, struct json *json)
{
    struct diff_tree *tree;
    TRY(compared_tree(result, request, &tree));
    const struct comparison *comparison = tree->comparison;
    uint32_t function = request_count(request, "function", (uint32_t)comparison->functions.count - 1);
    CLEANUP(vector_deinit) diff_lines lines = {0};
    diff_listed_lines(comparison, function, true, &lines);
    write_function(json, comparison, request, function);
    json_string(json, "file", lines.count ? lines.items->file : "");
    json_begin_array(json, "rows");
    vector_for_each (line, &lines) {
        if (line->edited)
            write_line(json, comparison, line, DIFF_BASE, false);
        write_line(json, comparison, line, line->line[DIFF_NEW] ? DIFF_NEW : DIFF_BASE, true);
    }
    json_end_array(json);
    return NULL;
}

struct error *answer_diff_export(struct result *result, const struct request *request, struct json *json)
{
    struct diff_tree *tree;
    TRY(compared_tree(result, request, &tree));
    struct diff_report_options options = {.full_names = request_flag(request, "fullNames")};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    TRY((request_flag(request, "svg") ? diff_write_svg : diff_write_markdown)(tree->comparison, &options, &text));
    json_slice(json, "text", buffer_slice(&text));
    return NULL;
}
