/* A function's source or machine code, with its costs. */
#include "query/annotate/annotation.h"

#include <inttypes.h>

#include "methods.h"

/* Beyond this, as for a helper that is inlined everywhere, only the rows around the costly ones are sent. */
enum { MAX_WHOLE_ROWS = 20000, CONTEXT_ROWS = 3 };

static void write_row(struct json *json, const struct query *query, const struct annotation_row *row)
{
    static const char *const kinds[] = {
        [ANNOTATION_HEADING] = "heading",
        [ANNOTATION_LINE] = "line",
        [ANNOTATION_INSTRUCTION] = "instruction",
        [ANNOTATION_GAP] = "gap",
    };
    json_begin_object(json, NULL);
    json_string(json, "kind", kinds[row->kind]);
    json_integer(json, "self", row->self);
    json_integer(json, "total", row->total);
    json_integer(json, "line", row->line);
    if (row->text.data)
        json_slice(json, "text", row->text);
    if (row->kind != ANNOTATION_INSTRUCTION)
        json_slice(json, "file", profile_slice(query->profile, row->file));
    if (row->kind == ANNOTATION_HEADING) {
        json_string(json, "name", query_function_short_name(query, row->function));
        json_bool(json, "outdated", row->outdated);
    }
    if (row->callee) {
        json_integer(json, "callee", row->callee);
        json_string(json, "name", query_function_short_name(query, row->callee));
    }
    if (row->kind == ANNOTATION_INSTRUCTION) {
        json_begin_raw(json, "address");
        buffer_printf(json->out, "\"%" PRIx64 "\"", row->address);
    }
    if (row->target_name)
        json_slice(json, "targetName", profile_slice(query->profile, row->target_name));
    if (row->target_row)
        json_integer(json, "targetRow", row->target_row);
    json_end_object(json);
}

struct error *answer_annotation(struct result *result, const struct request *request, struct json *json)
{
    const struct query *query = result->query;
    CLEANUP(function_set_deinit) struct function_set functions = {0};
    function_set_add(&functions, query, result_function(result, request, "function"));
    struct annotation_options options = {request_flag(request, "assembly") ? ANNOTATE_ASSEMBLY : ANNOTATE_SOURCE,
                                         ANNOTATE_WHOLE};
    CLEANUP(annotation_deinit) struct annotation annotation = {0};
    annotation_init(&annotation, query, &functions, options);
    if (annotation.rows.count > MAX_WHOLE_ROWS) {
        annotation_deinit(&annotation);
        options.context = CONTEXT_ROWS;
        annotation_init(&annotation, query, &functions, options);
    }

    json_integer(json, "self", annotation.self);
    json_integer(json, "total", annotation.total);
    json_bool(json, "hasText", annotation.has_text);
    json_begin_array(json, "rows");
    vector_for_each (row, &annotation.rows)
        write_row(json, query, row);
    json_end_array(json);
    return NULL;
}
