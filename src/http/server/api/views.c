/* The routes that read blobs: one profile, a merged range, and a function over time. */
#include "http/common/timestamp.h"
#include "http/server/api/filter.h"
#include "http/server/api/handlers.h"
#include "http/server/tasks/export.h"
#include "http/server/tasks/function_share.h"

enum { FUNCTION_POINT_LIMIT = 500 };

static const struct download {
    const char *format, *ending, *content_type;
} downloads[] = {
    {"sear", "sear", "application/octet-stream"},
    {"json", "json", "application/json"},
    {"folded", "folded", "text/plain; charset=utf-8"},
    {"svg", "svg", "image/svg+xml"},
    {"html", "html", "text/html; charset=utf-8"},
    {"pprof", "pb.gz", "application/octet-stream"},
    {"callgrind", "callgrind", "text/plain; charset=utf-8"},
    {"speedscope", "speedscope.json", "application/json"},
    {"firefox", "firefox.json", "application/json"},
    {"chrome", "trace.json", "application/json"},
    {"csv", "csv", "text/csv; charset=utf-8"},
};

static struct error *find_download(const struct api_request *request, const struct download **download)
{
    const char *format = exchange_parameter(request->exchange, "format") ?: "sear";
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (*download = downloads; *download < downloads + ARRAY_COUNT(downloads); ++*download) {
        if (strcmp((*download)->format, format) == 0)
            return NULL;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*download)->format);
    }
    return error_advise(http_error(400, "there is no format '%s'", format), "It is one of: %s.", buffer_string(&names));
}

/* What a request is about: profiles, or else the blobs that stand for those of one service. */
struct profile_choice {
    profile_list profiles;
    range_part_list parts;
};

static void choice_deinit(struct profile_choice *choice)
{
    record_list_deinit(&choice->profiles);
    record_list_deinit(&choice->parts);
}

/* The profile in the path, or else those of the filter. */
static struct error *choose(struct api_request *request, struct profile_choice *choice)
{
    if (*request->subject)
        return filter_find_subject(request, &choice->profiles);
    TRY(filter_choose_rollups(request, &choice->parts));
    return choice->parts.count ? NULL : filter_choose(request, "", &choice->profiles);
}

static const char *describe(struct api_request *request, const struct profile_choice *choice)
{
    const struct stored_profile *newest = choice->profiles.items;
    if (choice->profiles.count == 1)
        return exchange_printf(request->exchange, "%s, %s", *newest->schedule ? newest->service : newest->title,
                               timestamp_format(newest->time_ms).text);
    const char *service = newest ? newest->service : exchange_parameter(request->exchange, "service");
    size_t count = choice->profiles.count;
    vector_for_each (profile, &choice->profiles)
        if (strcmp(profile->service, choice->profiles.items->service) != 0)
            service = "Several services";
    vector_for_each (part, &choice->parts)
        count += (size_t)part->profiles;
    return exchange_printf(request->exchange, "%s, %s profiles merged", service, format_count(count).text);
}

static struct error *write_export(struct api_request *request, const struct profile_choice *choice,
                                  struct export_request wanted)
{
    CLEANUP(vector_deinit) string_vector keys = {0};
    vector_for_each (profile, &choice->profiles)
        vector_push(&keys, profile->blob_key);
    vector_for_each (part, &choice->parts)
        vector_push(&keys, part->blob_key);
    exchange_add_header(request->exchange, "X-Blobs-Read", exchange_printf(request->exchange, "%zu", keys.count));
    wanted.metric = exchange_parameter(request->exchange, "metric");
    struct server *server = request->server;
    if (choice->profiles.count == 1 && !wanted.metric && strcmp(wanted.format, "sear") == 0)
        return server->store.blobs->get(server->store.blobs, choice->profiles.items->blob_key,
                                        &request->exchange->response);
    return export_blobs(&server->sandbox, &server->store, &keys, wanted, &request->exchange->response);
}

struct error *handle_viewer_page(struct api_request *request)
{
    CLEANUP(choice_deinit) struct profile_choice choice = {0};
    TRY(choose(request, &choice));
    exchange_respond(request->exchange, 200, "text/html; charset=utf-8");
    TRY(write_export(request, &choice, (struct export_request){EXPORT_VIEWER, describe(request, &choice)}));
    page_add_viewer_policy(request->exchange);
    return NULL;
}

/* The file's name holds nothing that a user chose. */
struct error *handle_download(struct api_request *request)
{
    CLEANUP(choice_deinit) struct profile_choice choice = {0};
    TRY(choose(request, &choice));
    struct exchange *exchange = request->exchange;
    const struct download *download;
    TRY(find_download(request, &download));
    exchange_respond(exchange, 200, download->content_type);
    const char *title = choice.profiles.count != 1 ? describe(request, &choice) : NULL;
    TRY(write_export(request, &choice, (struct export_request){download->format, title}));
    exchange_add_header(exchange, "Content-Disposition",
                        exchange_printf(exchange, "attachment; filename=\"%s.%s\"",
                                        choice.profiles.count != 1 ? "merged" : choice.profiles.items->id,
                                        download->ending));
    return NULL;
}

struct error *handle_function(struct api_request *request)
{
    struct exchange *exchange = request->exchange;
    const char *name = exchange_parameter(exchange, "name");
    if (!name)
        return http_error(400, "name is missing, and should be a function's");
    CLEANUP(record_list_deinit) profile_list profiles = {0};
    TRY(filter_choose(request, "", &profiles));
    size_t matched = profiles.count;
    profile_list_thin(&profiles, FUNCTION_POINT_LIMIT);

    struct json *json = exchange_begin_json(exchange, 200);
    json_unsigned(json, "profiles", matched);
    TRY(function_share_write(&request->server->sandbox, &request->server->store, &profiles, name,
                             exchange_parameter(exchange, "metric"), json));
    return exchange_end_json(exchange);
}
