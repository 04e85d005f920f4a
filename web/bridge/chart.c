/* One thread's calls in time order. */
#include "boxes.h"
#include "query/timeline/threads.h"

/* The one that the request names if it is selected, else the busiest. */
static thread_id choose_thread(struct result *result, const struct request *request)
{
    thread_id wanted = request_count(request, "thread", UINT32_MAX);
    if (result->chart && result->chart_thread == wanted)
        return wanted;
    CLEANUP(thread_table_deinit) struct thread_table table = {0};
    query_thread_costs(result->query, &table);
    vector_for_each (cost, &table.threads)
        if (cost->thread == wanted)
            return wanted;
    return table.threads.count ? table.threads.items[0].thread : 0;
}

struct error *answer_chart(struct result *result, const struct request *request, struct json *json)
{
    const struct query *query = result->query;
    const struct function_set *matches;
    error_destroy(result_search(result, request, &matches));
    thread_id thread = choose_thread(result, request);
    const struct chart *chart = result_chart(result, thread);
    int64_t origin, end;
    chart_extent(chart, &origin, &end);
    struct viewport viewport = viewport_read(request, end - origin);
    CLEANUP(vector_deinit) chart_boxes boxes = {0};
    chart_draw(chart, origin + (int64_t)viewport.from, origin + (int64_t)viewport.to + 1,
               MAX((int64_t)viewport.pixel, 1), &boxes);

    json_integer(json, "thread", thread);
    json_integer(json, "origin", origin);
    json_bool(json, "searching", matches);
    struct box_writer writer;
    box_writer_begin(&writer, json, viewport);
    string_id name = query->profile->threads.items[thread].name;
    box_writer_add(&writer, (struct box){.parent = -1, .width = end - origin, .flags = FRAME_KIND_SYNTHETIC},
                   name ? profile_text(query->profile, name) : "all");

    CLEANUP(vector_deinit) u64_vector parents = {0}; /* by depth */
    vector_push(&parents, 0);
    vector_for_each (call, &boxes) {
        if (call->depth + 1 >= viewport.rows)
            continue;
        vector_resize(&parents, call->depth + 1);
        struct box box = {
            .parent = (int64_t)parents.items[call->depth],
            .step = call->function,
            .start = call->start - origin,
            .width = call->end - call->start,
            .flags = query_function_kind(query, call->function) | (call->inlined ? BOX_INLINED : 0) |
                     (matches && function_set_has(matches, call->function) ? BOX_MATCHED : 0),
        };
        vector_push(&parents, (uint64_t)box_writer_add(&writer, box, shown_name(query, request, call->function)));
    }
    box_writer_end(&writer);
    return NULL;
}
