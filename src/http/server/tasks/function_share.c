#include "http/server/tasks/function_share.h"

#include "http/server/tasks/feed.h"
#include "profile/builder.h"
#include "query/trees/costs.h"

struct share_task {
    const char *pattern;
    struct selection selection;
    struct json json;
    bool was_found;
    struct error *first_miss;
};

static void note_miss(struct share_task *task, struct error *error)
{
    task->was_found |= !error;
    if (task->first_miss)
        error_destroy(error);
    else
        task->first_miss = error;
}

/* `heading` is the point's object so far. */
static void write_point(struct share_task *task, struct profile *profile, struct slice heading)
{
    profile_finish(profile);
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    CLEANUP(function_set_deinit) struct function_set functions = {0};
    struct error *error = query_create(engine, &task->selection, &query);
    if (error) {
        note_miss(task, error);
        return;
    }
    note_miss(task, query_find_functions(query, task->pattern, &functions));
    struct cost cost = functions.ids.count ? query_set_cost(query, &functions) : (struct cost){0};
    struct json *json = &task->json;
    json_begin_raw(json, NULL);
    buffer_append_slice(json->out, heading);
    json_string(json, "metric", query->metric->name);
    json_string(json, "unit", query->metric->unit);
    json_decimal(json, "self", cost.self, query->metric->scale);
    json_decimal(json, "total", cost.total, query->metric->scale);
    json_decimal(json, "whole", query->total, query->metric->scale);
    json_end_object(json);
}

/* Takes the pattern and the metric, and then for each point its heading and a feed of one profile. */
static struct error *measure_shares(struct buffer *out)
{
    const char *pattern = task_input_text();
    struct share_task task = {pattern, {.metric = task_input_text()}, {out}};
    json_begin_array(&task.json, NULL);
    for (struct buffer heading = {0}; task_next_input(&heading);) {
        struct profile *profile;
        TRY(feed_next(&profile));
        while (profile) {
            write_point(&task, profile, buffer_slice(&heading));
            profile_destroy(profile);
            TRY(feed_next(&profile));
        }
    }
    if (!task.was_found && task.first_miss)
        return task.first_miss;
    json_end_array(&task.json);
    return NULL;
}

static bool send_heading(struct sandbox_task *task, const struct stored_profile *profile)
{
    CLEANUP(buffer_deinit) struct buffer heading = {0};
    struct json json = {.out = &heading};
    json_begin_object(&json, NULL);
    json_string(&json, "id", profile->id);
    json_string(&json, "service", profile->service);
    json_string(&json, "host", profile->host);
    json_integer(&json, "time_ms", profile->time_ms);
    json_integer(&json, "duration_ms", profile->duration_ms);
    json_bool(&json, "flagged", profile->flagged);
    return task_send(task, buffer_slice(&heading));
}

struct error *function_share_write(const struct sandbox *sandbox, struct store *store, const profile_list *profiles,
                                   const char *pattern, const char *metric, struct json *json)
{
    CLEANUP(task_deinit) struct sandbox_task task = TASK_NONE;
    TRY(task_start(sandbox, measure_shares, &task));
    task_send(&task, slice_from_string(pattern));
    task_send(&task, slice_from_string(metric));
    for (size_t i = 0; i < profiles->count && send_heading(&task, &profiles->items[i]); i++)
        TRY(feed_blobs(&task, store, &(string_vector){&profiles->items[i].blob_key, 1}));
    json_begin_raw(json, "points");
    return task_receive(&task, json->out);
}
