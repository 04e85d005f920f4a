/* Any two profiles or ranges, compared. */
#include "http/common/timestamp.h"
#include "http/server/api/filter.h"
#include "http/server/api/handlers.h"
#include "http/server/tasks/compare.h"

struct sides {
    profile_list profiles[DIFF_SIDES];
    struct compare_request request;
};

static void sides_deinit(struct sides *sides)
{
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        record_list_deinit(&sides->profiles[side]);
        vector_deinit(&sides->request.keys[side]);
    }
}

static struct error *choose_sides(struct api_request *request, struct sides *sides)
{
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        TRY(filter_choose(request, side == DIFF_BASE ? "base." : "new.", &sides->profiles[side]));
        vector_for_each (profile, &sides->profiles[side])
            vector_push(&sides->request.keys[side], profile->blob_key);
    }
    sides->request.metric = exchange_parameter(request->exchange, "metric");
    return NULL;
}

struct error *handle_comparison(struct api_request *request)
{
    struct exchange *exchange = request->exchange;
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(choose_sides(request, &sides));
    struct json *json = exchange_begin_json(exchange, 200);
    json_unsigned(json, "base_profiles", sides.profiles[DIFF_BASE].count);
    json_unsigned(json, "new_profiles", sides.profiles[DIFF_NEW].count);
    json_begin_raw(json, "comparison");
    TRY(compare_blobs(&request->server->sandbox, &request->server->store, &sides.request, &exchange->response));
    return exchange_end_json(exchange);
}

struct error *handle_diff_page(struct api_request *request)
{
    struct exchange *exchange = request->exchange;
    CLEANUP(sides_deinit) struct sides sides = {0};
    TRY(choose_sides(request, &sides));
    const struct stored_profile *newest = sides.profiles[DIFF_NEW].items;
    sides.request.page_title =
        exchange_printf(exchange, "%s, %s", newest->service, timestamp_format(newest->time_ms).text);
    exchange_respond(exchange, 200, "text/html; charset=utf-8");
    TRY(compare_blobs(&request->server->sandbox, &request->server->store, &sides.request, &exchange->response));
    page_add_viewer_policy(exchange);
    return NULL;
}
