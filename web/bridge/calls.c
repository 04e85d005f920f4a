/* Traced calls: their figures, and how often they were made over time. */
#include "query/traced/calls.h"

#include "methods.h"

enum { MAX_TRACKS = 6 };

static void write_call(const struct profile *profile, const struct call_cost *call, struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, "name", call->name);
    json_string(json, "label", call->is_syscall ? LABEL_SYSCALL : LABEL_CALL);
    json_integer(json, "count", call->figures.count);
    json_integer(json, "errors", call->figures.errors);
    json_integer(json, "bytes", call->figures.bytes);
    json_integer(json, "p50", call->p50_ns);
    json_integer(json, "p99", call->p99_ns);
    json_string(json, "file", call->files.count ? profile_text(profile, call->files.items[0].name) : "");
    json_end_object(json);
}

/* The most frequent few. */
struct error *answer_calls(struct result *result, UNUSED const struct request *request, struct json *json)
{
    CLEANUP(call_table_deinit) call_table calls;
    query_call_costs(result->query, CALL_BY_COUNT, &calls);
    json_begin_array(json, "calls");
    for (size_t i = 0; i < MIN(calls.count, (size_t)MAX_TRACKS); i++)
        write_call(result->query->profile, &calls.items[i], json);
    json_end_array(json);
    return NULL;
}

struct error *answer_call_rates(struct result *result, const struct request *request, struct json *json)
{
    size_t count = MAX(request_count(request, "buckets", MAX_BUCKETS), 1);
    AUTO_FREE double *buckets = memory_new_array(double, count);
    CLEANUP(call_table_deinit) call_table calls;
    query_call_costs(result->query, CALL_BY_COUNT, &calls);
    json_begin_object(json, "rates");
    for (size_t i = 0; i < MIN(calls.count, (size_t)MAX_TRACKS); i++) {
        query_call_rate(result->query, calls.items[i].kind, request_number(request, "from"),
                        request_number(request, "to"), count, buckets);
        json_begin_array(json, calls.items[i].name);
        for (size_t bucket = 0; bucket < count; bucket++)
            json_number(json, NULL, buckets[bucket]);
        json_end_array(json);
    }
    json_end_object(json);
    return NULL;
}
