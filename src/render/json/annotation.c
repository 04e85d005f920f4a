#include "render/json/annotation.h"
#include "render/json/json.h"

static void write_costs(struct json *json, const struct query *query, int64_t self, int64_t total, uint64_t samples)
{
    json_decimal(json, "self", self, query->metric->scale);
    json_decimal(json, "total", total, query->metric->scale);
    json_unsigned(json, "samples", samples);
}

static void begin_block(struct json *json, const struct query *query, const struct annotation_row *row,
                        enum annotation_layout layout)
{
    json_begin_object(json, NULL);
    json_string(json, "name", query_function_name(query, row->function));
    json_string(json, "linkage_name", query_function_linkage_name(query, row->function));
    json_string(json, "module", query_function_module(query, row->function));
    write_costs(json, query, row->self, row->total, row->total_samples);
    json_begin_array(json, layout == ANNOTATE_SOURCE ? "lines" : "instructions");
}

static void end_block(struct json *json)
{
    json_end_array(json);
    json_end_object(json);
}

static void write_row(struct json *json, const struct query *query, const struct annotation_row *row)
{
    json_begin_object(json, NULL);
    if (row->kind == ANNOTATION_INSTRUCTION)
        json_unsigned(json, "address", row->address);
    json_slice(json, "file", profile_slice(query->profile, row->file));
    json_unsigned(json, "line", row->line);
    if (row->text.data)
        json_slice(json, "text", row->text);
    else
        json_null(json, "text");
    write_costs(json, query, row->self, row->total, row->total_samples);
    if (row->callee) {
        json_string(json, "callee", query_function_name(query, row->callee));
        json_bool(json, "callee_inlined", row->callee_inlined);
    }
    if (row->target)
        json_unsigned(json, "target", row->target);
    if (row->target_name)
        json_slice(json, "target_name", profile_slice(query->profile, row->target_name));
    json_end_object(json);
}

void annotation_write_json(const struct query *query, const struct annotation *annotation,
                           enum annotation_layout layout, const string_vector *warnings, struct buffer *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_integer(&json, "version", 1);
    json_begin_object(&json, "metric");
    json_string(&json, "name", query->metric->name);
    json_string(&json, "unit", query->metric->unit);
    json_decimal(&json, "total", query->total, query->metric->scale);
    json_end_object(&json);
    write_costs(&json, query, annotation->self, annotation->total, annotation->total_samples);

    json_begin_array(&json, "functions");
    vector_for_each (row, &annotation->rows) {
        if (row->kind == ANNOTATION_HEADING && row != annotation->rows.items)
            end_block(&json);
        if (row->kind == ANNOTATION_HEADING)
            begin_block(&json, query, row, layout);
        else if (row->kind == (layout == ANNOTATE_SOURCE ? ANNOTATION_LINE : ANNOTATION_INSTRUCTION))
            write_row(&json, query, row);
    }
    if (annotation->rows.count)
        end_block(&json);
    json_end_array(&json);

    json_begin_array(&json, "warnings");
    vector_for_each (warning, warnings)
        json_string(&json, NULL, *warning);
    json_end_array(&json);
    json_end_object(&json);
    buffer_append_char(out, '\n');
}
