/* docs/diff.md lists the keys. */
#include <math.h>

#include "render/diff/parts.h"
#include "render/json/report.h"

/* Whole numbers are the usual case, and much quicker to write. */
static void write_number(struct json *json, const char *key, double value)
{
    if (fabs(value) < 9e18 && value == floor(value))
        json_integer(json, key, (int64_t)value);
    else
        json_number(json, key, value);
}

static void write_normalized(struct json *json, const struct comparison *comparison, const char *key, double value)
{
    unsigned scale = comparison->sides[DIFF_BASE].metric->scale;
    write_number(json, key, scale ? value / pow(10, scale) : value);
}

static void write_change_members(struct json *json, const struct comparison *comparison,
                                 const struct diff_change *change)
{
    const double *totals = comparison->total.value;
    write_number(json, "base", change->measured[DIFF_BASE]);
    write_number(json, "new", change->measured[DIFF_NEW]);
    write_number(json, "base_share", totals[DIFF_BASE] ? change->value[DIFF_BASE] / totals[DIFF_BASE] : 0);
    write_number(json, "new_share", totals[DIFF_NEW] ? change->value[DIFF_NEW] / totals[DIFF_NEW] : 0);
    write_normalized(json, comparison, "change", change->delta);
    write_normalized(json, comparison, "margin", change->margin);
    write_number(json, "relative", diff_relative(change));
    write_number(json, "p", change->p);
    json_bool(json, "significant", change->significant);
}

static void write_change(struct json *json, const struct comparison *comparison, const char *key,
                         const struct diff_change *change)
{
    json_begin_object(json, key);
    write_change_members(json, comparison, change);
    json_end_object(json);
}

static void write_heading(struct json *json, const struct comparison *comparison)
{
    static const char *const scalings[] = {"none", "duration", "rate", "shares"};
    json_integer(json, "version", 1);
    json_string(json, "basis", comparison->basis == DIFF_BY_REPEATS ? "repeats" : "sampling");
    json_string(json, "outcome", diff_outcome(comparison));
    CLEANUP(buffer_deinit) struct buffer verdict = {0};
    diff_append_verdict(comparison, &verdict);
    json_slice(json, "verdict", buffer_slice(&verdict));
    CLEANUP(owned_strings_clear) owned_strings notes = {0};
    diff_list_notes(comparison, &notes);
    json_begin_array(json, "notes");
    vector_for_each (note, &notes)
        json_string(json, NULL, *note);
    json_end_array(json);
    json_string(json, "normalized", scalings[comparison->scaling]);
    write_number(json, "drift", comparison->drift_removed ? comparison->drift : 0);
    json_begin_array(json, "inlined");
    vector_for_each (name, &comparison->inlined)
        json_string(json, NULL, *name);
    json_end_array(json);
    write_number(json, "confidence", DIFF_CONFIDENCE);
    write_change(json, comparison, "total", &comparison->total);
}

static void write_side(struct json *json, const char *key, const struct diff_side_facts *side)
{
    json_begin_object(json, key);
    json_string(json, "title", side->title);
    json_metric(json, side->metric);
    json_unsigned(json, "runs", side->run_count);
    write_number(json, "samples", side->samples);
    write_number(json, "duration", side->duration_ns);
    json_end_object(json);
}

static void write_causes(struct json *json, const struct comparison *comparison)
{
    const struct diff_function *functions = comparison->functions.items;
    json_begin_array(json, "causes");
    vector_for_each (cause, &comparison->causes) {
        json_begin_object(json, NULL);
        json_string(json, "name", functions[cause->function].name);
        json_string(json, "file", functions[cause->function].file);
        json_unsigned(json, "line", functions[cause->function].line);
        json_string(json, "cost", cause->in_self ? "self" : "total");
        json_string(json, "caller", cause->caller == DIFF_NO_FUNCTION ? "" : functions[cause->caller].name);
        json_string(json, "callee", cause->callee == DIFF_NO_FUNCTION ? "" : functions[cause->callee].name);
        write_change_members(json, comparison, &cause->change);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_function(struct json *json, const struct comparison *comparison, const struct diff_function *function)
{
    json_begin_object(json, NULL);
    json_string(json, "name", function->name);
    json_string(json, "linkage_name", function->linkage_name);
    json_string(json, "module", function->module);
    write_number(json, "base_self", function->self.measured[DIFF_BASE]);
    write_number(json, "new_self", function->self.measured[DIFF_NEW]);
    write_number(json, "base_total", function->total.measured[DIFF_BASE]);
    write_number(json, "new_total", function->total.measured[DIFF_NEW]);
    json_bool(json, "significant", diff_is_flagged(function));
    write_change(json, comparison, "self", &function->self);
    write_change(json, comparison, "total", &function->total);
    json_end_object(json);
}

static void write_paths(struct json *json, const struct comparison *comparison)
{
    CLEANUP(diff_tree_destroy_at) struct diff_tree *tree = diff_tree_create(comparison, CALL_TREE_TOP_DOWN);
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    CLEANUP(vector_deinit) u32_vector path = {0};
    diff_tree_lone_calls(tree, &nodes);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        json_begin_array(json, side == DIFF_NEW ? "added" : "removed");
        vector_for_each (node, &nodes) {
            if (!tree->nodes.items[*node].total.value[side])
                continue;
            json_begin_object(json, NULL);
            json_begin_array(json, "stack");
            diff_tree_path(tree, *node, &path);
            vector_for_each (step, &path)
                json_string(json, NULL, diff_tree_name(tree, *step, true));
            json_end_array(json);
            write_change_members(json, comparison, &tree->nodes.items[*node].total);
            json_end_object(json);
        }
        json_end_array(json);
    }
}

static void write_lines(struct json *json, const struct comparison *comparison, uint32_t function)
{
    CLEANUP(vector_deinit) diff_lines lines = {0};
    diff_listed_lines(comparison, function, true, &lines);
    vector_for_each (line, &lines) {
        if (!diff_has_cost(&line->total))
            continue;
        json_begin_object(json, NULL);
        json_string(json, "function", comparison->functions.items[function].name);
        json_string(json, "file", line->file);
        json_unsigned(json, "base_line", line->line[DIFF_BASE]);
        json_unsigned(json, "new_line", line->line[DIFF_NEW]);
        write_change_members(json, comparison, &line->total);
        json_end_object(json);
    }
}

struct error *diff_write_json(const struct comparison *comparison, const struct diff_report_options *options,
                              struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector annotated = {0};
    TRY(diff_annotated_functions(comparison, options, &annotated));
    struct json *json = &(struct json){.out = out};
    json_begin_object(json, NULL);
    write_heading(json, comparison);
    if (options->has_gate)
        json_bool(json, "failed", comparison_grew_past(comparison, options->gate));
    json_metric(json, comparison->sides[DIFF_BASE].metric);
    write_side(json, "base", &comparison->sides[DIFF_BASE]);
    write_side(json, "new", &comparison->sides[DIFF_NEW]);
    write_causes(json, comparison);

    CLEANUP(vector_deinit) u32_vector listed = {0};
    diff_listed_functions(comparison, options, SIZE_MAX, &listed);
    json_begin_array(json, "functions");
    vector_for_each (index, &listed)
        write_function(json, comparison, &comparison->functions.items[*index]);
    json_end_array(json);
    write_paths(json, comparison);
    json_begin_array(json, "lines");
    vector_for_each (function, &annotated)
        write_lines(json, comparison, *function);
    json_end_array(json);
    json_end_object(json);
    buffer_append_char(out, '\n');
    return NULL;
}
