/* POST /api/v1/profiles */
#include "formats/import/importer.h"
#include "http/common/names.h"
#include "http/common/timestamp.h"
#include "http/server/api/filter.h"
#include "http/server/api/handlers.h"
#include "http/server/core/background.h"
#include "http/server/store/schedules.h"
#include "http/server/tasks/ingest.h"

struct upload {
    struct api_request *request;
    const char *name, *format, *service;
    const struct schedule *schedule;
    int64_t time_ms;
    bool keeps_source;
    struct id id;
    struct buffer labels;
    schedule_list schedules;
    struct ingested ingested;
};

static void upload_deinit(struct upload *upload)
{
    buffer_deinit(&upload->labels);
    record_list_deinit(&upload->schedules);
    ingested_deinit(&upload->ingested);
}

static bool is_from_agent(const struct upload *upload)
{
    return role_from_name(upload->request->token->role) == ROLE_AGENT;
}

/* An agent's profile belongs to its schedule's service; to the agent's own name if that schedule has been deleted. */
static struct error *read_origin(struct upload *upload)
{
    struct api_request *request = upload->request;
    const char *schedule = exchange_parameter(request->exchange, "schedule"), *own_service = request->token->name;
    upload->service = exchange_parameter(request->exchange, "service");
    if (!is_from_agent(upload)) {
        if (schedule)
            return http_error(403, "only its agent may upload for a schedule");
        return upload->service ? name_check("the service", slice_from_string(upload->service)) : NULL;
    }
    if (schedule)
        TRY(schedules_find(request->server->store.catalog, schedule, &upload->schedules));
    if (upload->schedules.count) {
        upload->schedule = upload->schedules.items;
        if (strcmp(upload->schedule->agent, request->token->name) != 0)
            return http_error(403, "that schedule belongs to another agent");
        own_service = upload->schedule->service;
        buffer_append_string(&upload->labels, upload->schedule->labels);
    }
    if (upload->service && strcmp(upload->service, own_service) != 0)
        return http_error(403, "an agent cannot choose the service: this profile's is '%s'", own_service);
    upload->service = own_service;
    return NULL;
}

static struct error *check_format(const char *format)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (const char *const *name = importer_names; *name; name++) {
        if (strcmp(*name, format) == 0)
            return NULL;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", *name);
    }
    return error_advise(http_error(400, "there is no format '%s'", format), "It is one of: %s.", buffer_string(&names));
}

static struct error *read_parameters(struct upload *upload)
{
    struct exchange *exchange = upload->request->exchange;
    const char *time = exchange_parameter(exchange, "time");
    upload->name = exchange_parameter(exchange, "name");
    upload->format = exchange_parameter(exchange, "format");
    if (upload->format)
        TRY(check_format(upload->format));
    const char *source = exchange_parameter(exchange, "source") ?: "false";
    upload->keeps_source = strcmp(source, "true") == 0;
    if (!upload->keeps_source && strcmp(source, "false") != 0)
        return http_error(400, "source should be true or false");
    if (time)
        TRY(timestamp_parse(time, &upload->time_ms));
    vector_for_each (parameter, &exchange->parameters)
        if (strcmp(parameter->name, "label") == 0)
            TRY(labels_add_pair(&upload->labels, slice_from_string(parameter->value)));
    return NULL;
}

static struct error *read_content(struct upload *upload)
{
    struct exchange *exchange = upload->request->exchange;
    const char *file_name = NULL;
    if (slice_starts_with(slice_from_string(exchange_header(exchange, "Content-Type")), FORM_TYPE) &&
        !exchange_unwrap_form(exchange, &file_name))
        return error_advise(http_error(400, "a form must have one part, the file"),
                            "Give the service and labels in the URL.");
    if (!upload->name && file_name)
        upload->name = name_clean(&exchange->memory, slice_from_string(file_name), NAME_LIMIT);
    return exchange->body.size ? NULL : http_error(400, "the body is empty, and should be the profile");
}

/* A label of the request holds over the file's, and the file's are kept as far as there is room. */
static void complete_labels(struct upload *upload, struct stored_profile *profile)
{
    struct slice key, value;
    for (struct slice rest = slice_from_string(profile->labels); labels_next(&rest, &key, &value);)
        error_destroy(labels_add(&upload->labels, key, value));
    if (*profile->host)
        error_destroy(labels_add(&upload->labels, SLICE("host"), slice_from_string(profile->host)));
    profile->labels = buffer_string(&upload->labels);
    for (struct slice rest = buffer_slice(&upload->labels); labels_next(&rest, &key, &value);)
        if (slice_is(key, "host"))
            profile->host = arena_copy(&upload->request->exchange->memory, value);
}

static struct error *store_upload(struct upload *upload, bool *is_new)
{
    struct server *server = upload->request->server;
    TRY(ingest(&server->sandbox, buffer_slice(&upload->request->exchange->body), upload->name, upload->format,
               upload->keeps_source, &upload->ingested));
    struct stored_profile profile = upload->ingested.facts;
    bool is_recording = strcmp(profile.format, "sear") == 0 && *profile.title;
    profile.id = upload->id.text;
    profile.service = upload->service ?: is_recording ? profile.title : "uploads";
    profile.uploaded_ms = timestamp_now_ms();
    profile.time_ms = upload->time_ms ?: profile.time_ms ?: profile.uploaded_ms;
    profile.uploader = upload->request->token->name;
    profile.agent = is_from_agent(upload) ? profile.uploader : NULL;
    profile.schedule = upload->schedule ? upload->schedule->name : NULL;
    complete_labels(upload, &profile);
    TRY(profiles_add(&server->store, &profile, upload->ingested.content, is_new));

    server->statistics.stored_profiles += *is_new;
    if (*is_new && profile.schedule)
        background_wake(server->background, JOB_COMPARE);
    long long before = atomic_fetch_add(&server->statistics.stored_bytes, *is_new ? upload->ingested.content.size : 0);
    /* The limit on bytes is checked each time that a fiftieth of it has arrived. */
    int64_t step = server->settings->keep_bytes / 50 + 1;
    if (step > 1 && before / step != server->statistics.stored_bytes / step) {
        error_destroy(job_hasten(server->store.catalog, JOB_RETAIN, ""));
        background_wake(server->background, JOB_RETAIN);
    }
    return NULL;
}

struct error *handle_upload(struct api_request *request)
{
    struct exchange *exchange = request->exchange;
    CLEANUP(upload_deinit) struct upload upload = {request};
    TRY(read_origin(&upload));
    TRY(read_parameters(&upload));
    TRY(read_content(&upload));

    /* By the token's name, so that an agent's retry is still known after its token has been replaced. */
    const char *key = exchange_header(exchange, "Idempotency-Key");
    upload.id = key && *key ? id_derive(slice_from_string(request->token->name), slice_from_string(key)) : id_random();
    CLEANUP(record_list_deinit) profile_list stored = {0};
    bool is_new = false;
    if (key)
        TRY(profiles_find(&request->server->store, upload.id.text, &stored));
    if (!stored.count) {
        TRY(store_upload(&upload, &is_new));
        TRY(profiles_find(&request->server->store, upload.id.text, &stored));
    }
    if (!stored.count)
        return http_error(413, "the profile was stored and at once removed, by the limit of --keep-bytes");

    struct json *json = exchange_begin_json(exchange, is_new ? 201 : 200);
    exchange_add_header(exchange, "Location", exchange_printf(exchange, "/profiles/%s", upload.id.text));
    profile_write_json(request, stored.items);
    json_begin_array(json, "warnings");
    vector_for_each (warning, &upload.ingested.warnings)
        json_string(json, NULL, *warning);
    json_end_array(json);
    return exchange_end_json(exchange);
}
