/* What holds for the whole profile, and the totals of a selection. */
#include "base/shell.h"
#include "compared.h"
#include "methods.h"
#include "profile/heap.h"
#include "query/traced/calls.h"
#include "query/waits/waits.h"
#include "render/run_json.h"
#include "zones.h"

enum { SHOWN_MODULES = 8 };

static void write_labels(const struct profile *profile, labels_id labels, struct json *json)
{
    json_begin_array(json, "labels");
    for (; labels; labels = profile->labels.items[labels].rest) {
        const struct label *label = &profile->labels.items[labels];
        if (label->kind != LABEL_TEXT && label->kind != LABEL_NUMBER)
            continue;
        json_begin_array(json, NULL);
        json_slice(json, NULL, profile_slice(profile, label->key));
        if (label->kind == LABEL_TEXT)
            json_slice(json, NULL, profile_slice(profile, (string_id)label->value));
        else
            json_integer(json, NULL, label->value);
        json_end_array(json);
    }
    json_end_array(json);
}

/* What the page tells of a run beyond run_write_json(). */
static void write_provenance(const struct profile *profile, struct json *json)
{
    const struct run *run = &profile->run;
    json_begin_object(json, "provenance");
    json_slice(json, "kernel", profile_slice(profile, run->kernel_release));
    json_slice(json, "architecture", profile_slice(profile, run->architecture));
    json_integer(json, "startedAt", run->start_unix_ns / NS_PER_MS);
    write_labels(profile, run->labels, json);
    json_end_object(json);
}

struct error *answer_overview(struct result *result, const struct request *request UNUSED, struct json *json)
{
    const struct query *query = result->query;
    run_write_json(query->profile, json);
    write_provenance(query->profile, json);
    json_bool(json, "isComparison", compared_has_runs());
    json_bool(json, "hasZones", has_zones(query->profile));
    json_bool(json, "hasCalls", query_has_calls(query));
    json_bool(json, "hasWaits", query_has_waits(query));
    json_bool(json, "hasHeap", query_engine_find_metric(query->engine, METRIC_PEAK_BYTES));

    size_t count;
    const struct query_metric *metrics = query_engine_metrics(query->engine, &count);
    json_integer(json, "defaultMetric", query_engine_find_metric(query->engine, NULL) - metrics);
    json_begin_array(json, "metrics");
    for (const struct query_metric *metric = metrics; metric < metrics + count; metric++) {
        json_begin_object(json, NULL);
        json_string(json, "name", metric->name);
        json_string(json, "unit", metric->unit);
        json_integer(json, "scale", metric->scale);
        json_bool(json, "timed", metric->flags & METRIC_TIMED);
        json_bool(json, "isCpuTime", metric->flags & METRIC_CPU_TIME);
        json_bool(json, "estimated", metric->flags & METRIC_ESTIMATED);
        json_bool(json, "treeEstimated", metric->flags & METRIC_TREE_ESTIMATED);
        json_integer(json, "total", metric->total);
        json_unsigned(json, "samples", metric->samples);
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
    const char *key, *value;
    for (struct slice rest = request->pairs; request_next(&rest, &key, &value);) {
        if (strcmp(key, "words") != 0)
            continue;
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

struct error *answer_breakdown(struct result *result, const struct request *request UNUSED, struct json *json)
{
    const struct query *query = result->query;
    json_integer(json, "total", query->total);

    int64_t by_kind[FRAME_KIND_COUNT] = {0};
    vector_for_each (cost, result_functions(result, COST_BY_SELF))
        by_kind[query_function_kind(query, cost->function)] += cost->self;
    json_begin_object(json, "kinds");
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        json_integer(json, frame_kind_name(kind), by_kind[kind]);
    json_end_object(json);

    CLEANUP(vector_deinit) cost_table modules = {0};
    query_module_costs(query, &modules);
    cost_table_sort(&modules, query, COST_BY_SELF);
    json_begin_array(json, "modules");
    for (size_t i = 0; i < MIN(modules.count, SHOWN_MODULES) && modules.items[i].self; i++) {
        json_begin_object(json, NULL);
        json_slice(json, "name",
                   profile_slice(query->profile, query->profile->modules.items[modules.items[i].module].name));
        json_integer(json, "self", modules.items[i].self);
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}
