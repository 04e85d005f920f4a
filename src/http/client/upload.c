/* `sear upload` */
#include <unistd.h>

#include "console/console.h"
#include "formats/io/sear_file.h"
#include "http/client/api.h"
#include "http/client/commands.h"
#include "http/common/names.h"
#include "http/common/secret.h"
#include "http/common/timestamp.h"
#include "options/input_options.h"
#include "profile/builder.h"
#include "render/text/text.h"

enum { ATTEMPTS = 4, LONGEST_PAUSE_SECONDS = 10 };

static struct error *encode(const struct upload_settings *settings, const char *path, struct buffer *content)
{
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(input_load(&settings->input, &path, 1, &profile));
    if (!settings->with_source)
        TRY(profile_remove_source(&profile));
    sear_file_encode(profile, content);
    return NULL;
}

static bool may_retry(const struct api *api, const struct error *error)
{
    unsigned status = api->reply.status;
    return status ? status == 408 || status == 429 || (status >= 502 && status <= 504)
                  : error->kind != ERROR_UNSUPPORTED;
}

static struct error *send_with_retries(struct api *api, struct api_call call)
{
    for (int attempt = 1;; attempt++) {
        struct error *error = api_send(api, call);
        if (!error || attempt == ATTEMPTS || !may_retry(api, error))
            return error;
        error_destroy(error);
        int64_t pause_ms = MIN(api->reply.retry_after_s, LONGEST_PAUSE_SECONDS) * 1000;
        usleep((useconds_t)MAX(pause_ms, 100 << attempt) * 1000);
    }
}

static struct error *upload_file(struct api *api, const struct upload_settings *settings, const char *route,
                                 const char *path)
{
    CLEANUP(buffer_deinit) struct buffer content = {0};
    TRY(encode(settings, path, &content));
    struct id key = id_derive(slice_from_string(route), buffer_slice(&content));
    struct api_call call = {"POST", route, .profile = buffer_slice(&content), .idempotency_key = key.text};
    TRY(error_wrap(send_with_retries(api, call), "cannot upload %s", path));

    CLEANUP(buffer_deinit) struct buffer line = {0};
    text_append_escaped(&line, json_member_text(&api->answer.root, "url"));
    buffer_append_char(&line, '\n');
    return console_write(STDOUT_FILENO, buffer_slice(settings->json ? &api->reply.body : &line));
}

static struct error *write_route(const struct upload_settings *settings, struct buffer *route)
{
    CLEANUP(buffer_deinit) struct buffer labels = {0};
    int64_t time_ms;
    if (settings->service)
        TRY(name_check("the service", slice_from_string(settings->service)));
    if (settings->time)
        TRY(timestamp_parse(settings->time, &time_ms));
    buffer_append_string(route, "/profiles");
    url_append_parameter(route, "service", settings->service);
    url_append_parameter(route, "time", settings->time);
    url_append_parameter(route, "source", settings->with_source ? "true" : NULL);
    vector_for_each (label, &settings->labels) {
        TRY(labels_add_pair(&labels, slice_from_string(*label)));
        url_append_parameter(route, "label", *label);
    }
    return NULL;
}

struct error *client_upload(struct invocation *invocation)
{
    const struct upload_settings *settings = invocation->settings;
    CLEANUP(buffer_deinit) struct buffer route = {0};
    TRY(write_route(settings, &route));
    CLEANUP(api_deinit) struct api api = {0};
    TRY(api_init(&api, &settings->client));
    if (!invocation->operand_count)
        return upload_file(&api, settings, buffer_string(&route), DEFAULT_PROFILE_PATH);
    for (size_t i = 0; i < invocation->operand_count; i++)
        TRY(upload_file(&api, settings, buffer_string(&route), invocation->operands[i]));
    return NULL;
}
