/* What holds for the whole profile, and the totals of a selection. */
#include "base/shell.h"
#include "compared.h"
#include "methods.h"
#include "profile/heap.h"
#include "query/traced/calls.h"
#include "render/json/report.h"
#include "views/list.h"
#include "views/run.h"
#include "zones.h"

struct error *answer_overview(struct result *result, const struct request *request, struct json *json)
{
    struct report *report = result_report(result, request);
    for (const struct table_type *const *type = TABLES(&metrics_table, &quality_table, &run_table, &notes_table); *type;
         type++)
        json_table(json, (*type)->name, report_table(report, *type), SIZE_MAX);
    json_bool(json, "isComparison", compared_has_runs());
    json_bool(json, "hasZones", has_zones(result->query->profile));
    json_bool(json, "hasCalls", query_has_calls(result->query));
    json_bool(json, "hasWaits", query_has_waits(result->query));
    json_bool(json, "hasHeap", query_engine_find_metric(result->query->engine, METRIC_PEAK_BYTES));
    json_begin_array(json, "views");
    for (const struct view_type *const *at = view_types; *at; at++) {
        const struct view_type *view = *at;
        if (view->function_use == FUNCTION_REQUIRED || (view->is_offered && !view->is_offered(result->query)))
            continue;
        json_begin_object(json, NULL);
        json_string(json, "name", view->name);
        json_string(json, "title", view->title);
        json_string(json, "table", view->main->name);
        json_string(json, "metric", view->metric);
        json_bool(json, "isDocument", view->is_document);
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}

struct error *answer_totals(struct result *result, const struct request *request, struct json *json)
{
    const struct query *query = result->query;
    json_integer(json, "total", query->total);
    json_unsigned(json, "samples", query->samples);

    CLEANUP(buffer_deinit) struct buffer words = {0};
    struct request rest = *request;
    for (const char *value; (value = request_next(&rest, "words"));) {
        buffer_append_char(&words, ' ');
        CLEANUP(buffer_deinit) struct buffer pattern = {0};
        if (strcmp(value, "{function}") == 0) {
            query_append_pattern(query, result_function(result, request, "function"), &pattern);
            value = buffer_string(&pattern);
        }
        shell_append_word(&words, slice_from_string(value));
    }
    selection_append_options(&query->selection, &words);
    json_slice(json, "arguments", buffer_slice(&words));
    return NULL;
}
