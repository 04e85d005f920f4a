/* docs/diff.md lists the keys. */
#include <math.h>

#include "render/diff/parts.h"
#include "render/json/json.h"

struct writer {
    const struct comparison *comparison;
    struct json json;
};

/* Whole numbers are the usual case, and much quicker to write. */
static void write_number(struct writer *writer, const char *key, double value)
{
    if (fabs(value) < 9e18 && value == floor(value))
        json_integer(&writer->json, key, (int64_t)value);
    else
        json_number(&writer->json, key, value);
}

static void write_normalized(struct writer *writer, const char *key, double value)
{
    unsigned scale = writer->comparison->sides[DIFF_BASE].metric->scale;
    write_number(writer, key, scale ? value / pow(10, scale) : value);
}

static void write_change_members(struct writer *writer, const struct diff_change *change)
{
    const double *totals = writer->comparison->total.value;
    write_number(writer, "base", change->measured[DIFF_BASE]);
    write_number(writer, "new", change->measured[DIFF_NEW]);
    write_number(writer, "base_share", totals[DIFF_BASE] ? change->value[DIFF_BASE] / totals[DIFF_BASE] : 0);
    write_number(writer, "new_share", totals[DIFF_NEW] ? change->value[DIFF_NEW] / totals[DIFF_NEW] : 0);
    write_normalized(writer, "change", change->delta);
    write_normalized(writer, "margin", change->margin);
    write_number(writer, "relative", diff_relative(change));
    write_number(writer, "p", change->p);
    json_bool(&writer->json, "significant", change->significant);
}

static void write_change(struct writer *writer, const char *key, const struct diff_change *change)
{
    json_begin_object(&writer->json, key);
    write_change_members(writer, change);
    json_end_object(&writer->json);
}

static void write_heading(struct writer *writer)
{
    static const char *const scalings[] = {"none", "duration", "rate", "shares"};
    const struct comparison *comparison = writer->comparison;
    struct json *json = &writer->json;
    json_integer(json, "version", 1);
    json_string(json, "basis", comparison->basis == DIFF_BY_REPEATS ? "repeats" : "sampling");
    json_string(json, "outcome", diff_outcome(comparison));
    CLEANUP(buffer_deinit) struct buffer verdict = {0};
    diff_append_verdict(comparison, &verdict);
    json_slice(json, "verdict", buffer_slice(&verdict));
    owned_strings notes = {0};
    diff_list_notes(comparison, &notes);
    json_begin_array(json, "notes");
    vector_for_each (note, &notes)
        json_string(json, NULL, *note);
    json_end_array(json);
    owned_strings_clear(&notes);
    json_string(json, "normalized", scalings[comparison->scaling]);
    write_number(writer, "drift", comparison->drift_removed ? comparison->drift : 0);
    json_begin_array(json, "inlined");
    vector_for_each (name, &comparison->inlined)
        json_string(json, NULL, *name);
    json_end_array(json);
    write_number(writer, "confidence", DIFF_CONFIDENCE);
    write_change(writer, "total", &comparison->total);
}

static void write_metric(struct writer *writer, const struct query_metric *metric)
{
    json_begin_object(&writer->json, "metric");
    json_string(&writer->json, "name", metric->name);
    json_string(&writer->json, "unit", metric->unit);
    json_end_object(&writer->json);
}

static void write_side(struct writer *writer, const char *key, const struct diff_side_facts *side)
{
    json_begin_object(&writer->json, key);
    json_string(&writer->json, "title", side->title);
    write_metric(writer, side->metric);
    json_unsigned(&writer->json, "runs", side->run_count);
    write_number(writer, "samples", side->samples);
    write_number(writer, "duration", side->duration_ns);
    json_end_object(&writer->json);
}

static void write_causes(struct writer *writer)
{
    const struct diff_function *functions = writer->comparison->functions.items;
    json_begin_array(&writer->json, "causes");
    vector_for_each (cause, &writer->comparison->causes) {
        json_begin_object(&writer->json, NULL);
        json_string(&writer->json, "name", functions[cause->function].name);
        json_string(&writer->json, "file", functions[cause->function].file);
        json_unsigned(&writer->json, "line", functions[cause->function].line);
        json_string(&writer->json, "cost", cause->in_self ? "self" : "total");
        json_string(&writer->json, "caller", cause->caller == DIFF_NO_FUNCTION ? "" : functions[cause->caller].name);
        json_string(&writer->json, "callee", cause->callee == DIFF_NO_FUNCTION ? "" : functions[cause->callee].name);
        write_change_members(writer, &cause->change);
        json_end_object(&writer->json);
    }
    json_end_array(&writer->json);
}

static void write_function(struct writer *writer, const struct diff_function *function)
{
    json_begin_object(&writer->json, NULL);
    json_string(&writer->json, "name", function->name);
    json_string(&writer->json, "linkage_name", function->linkage_name);
    json_string(&writer->json, "module", function->module);
    write_number(writer, "base_self", function->self.measured[DIFF_BASE]);
    write_number(writer, "new_self", function->self.measured[DIFF_NEW]);
    write_number(writer, "base_total", function->total.measured[DIFF_BASE]);
    write_number(writer, "new_total", function->total.measured[DIFF_NEW]);
    json_bool(&writer->json, "significant", diff_is_flagged(function));
    write_change(writer, "self", &function->self);
    write_change(writer, "total", &function->total);
    json_end_object(&writer->json);
}

static void write_paths(struct writer *writer)
{
    CLEANUP(diff_tree_destroy_at) struct diff_tree *tree = diff_tree_create(writer->comparison, CALL_TREE_TOP_DOWN);
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    CLEANUP(vector_deinit) u32_vector path = {0};
    diff_tree_lone_calls(tree, &nodes);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        json_begin_array(&writer->json, side == DIFF_NEW ? "added" : "removed");
        vector_for_each (node, &nodes) {
            if (!tree->nodes.items[*node].total.value[side])
                continue;
            json_begin_object(&writer->json, NULL);
            json_begin_array(&writer->json, "stack");
            diff_tree_path(tree, *node, &path);
            vector_for_each (step, &path)
                json_string(&writer->json, NULL, diff_tree_name(tree, *step, true));
            json_end_array(&writer->json);
            write_change_members(writer, &tree->nodes.items[*node].total);
            json_end_object(&writer->json);
        }
        json_end_array(&writer->json);
    }
}

static void write_lines(struct writer *writer, uint32_t function)
{
    CLEANUP(vector_deinit) diff_lines lines = {0};
    diff_listed_lines(writer->comparison, function, true, &lines);
    vector_for_each (line, &lines) {
        if (!line->total.value[DIFF_BASE] && !line->total.value[DIFF_NEW])
            continue;
        json_begin_object(&writer->json, NULL);
        json_string(&writer->json, "function", writer->comparison->functions.items[function].name);
        json_string(&writer->json, "file", line->file);
        json_unsigned(&writer->json, "base_line", line->line[DIFF_BASE]);
        json_unsigned(&writer->json, "new_line", line->line[DIFF_NEW]);
        write_change_members(writer, &line->total);
        json_end_object(&writer->json);
    }
}

struct error *diff_write_json(const struct comparison *comparison, const struct diff_report_options *options,
                              struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector annotated = {0};
    TRY(diff_annotated_functions(comparison, options, &annotated));
    struct writer writer = {comparison, {.out = out}};
    json_begin_object(&writer.json, NULL);
    write_heading(&writer);
    if (options->has_gate)
        json_bool(&writer.json, "failed", comparison_grew_past(comparison, options->gate));
    write_metric(&writer, comparison->sides[DIFF_BASE].metric);
    write_side(&writer, "base", &comparison->sides[DIFF_BASE]);
    write_side(&writer, "new", &comparison->sides[DIFF_NEW]);
    write_causes(&writer);

    CLEANUP(vector_deinit) u32_vector listed = {0};
    diff_listed_functions(comparison, options, SIZE_MAX, &listed);
    json_begin_array(&writer.json, "functions");
    vector_for_each (index, &listed)
        write_function(&writer, &comparison->functions.items[*index]);
    json_end_array(&writer.json);
    write_paths(&writer);
    json_begin_array(&writer.json, "lines");
    vector_for_each (function, &annotated)
        write_lines(&writer, *function);
    json_end_array(&writer.json);
    json_end_object(&writer.json);
    buffer_append_char(out, '\n');
    return NULL;
}
