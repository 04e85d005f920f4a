/* How often the most frequent traced calls were made, over time. */
#include "query/traced/calls.h"

#include "methods.h"
#include "views/syscalls.h"

struct error *answer_call_rates(struct result *result, const struct request *request, struct json *json)
{
    size_t count = MAX(request_count(request, "buckets", MAX_BUCKETS), 1);
    AUTO_FREE double *buckets = memory_new_array(double, count);
    const struct view_table *calls = report_table(result_report(result, request), &traced_table);
    json_begin_object(json, "rates");
    for (size_t i = 0; i < request_count(request, "count", (uint32_t)calls->count); i++) {
        const struct call_cost *call = view_row(calls, i);
        query_call_rate(result->query, call->kind, request_number(request, "from"), request_number(request, "to"),
                        count, buckets);
        json_begin_array(json, call->name);
        for (size_t bucket = 0; bucket < count; bucket++)
            json_number(json, NULL, buckets[bucket]);
        json_end_array(json);
    }
    json_end_object(json);
    return NULL;
}
