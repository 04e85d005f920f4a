/* The commands that make, list and remove tokens, agents and schedules. */
#include <unistd.h>

#include "console/console.h"
#include "http/client/api.h"
#include "http/client/commands.h"
#include "http/client/listing.h"
#include "http/common/names.h"
#include "render/json.h"
#include "render/text.h"

struct collection {
    const char *command, *path;
    const char *removal;                                                 /* the action's name */
    const char *actions;                                                 /* for a message */
    struct error *(*write_new)(const void *settings, struct json *body); /* all but the name; or NULL */
    void (*write_list)(const struct json_value *answer, struct buffer *out);
};

static struct error *create(struct api *api, const struct collection *collection, struct slice body, struct buffer *out)
{
    TRY(api_send(api, (struct api_call){"POST", collection->path, body}));
    struct slice token = json_member_text(&api->answer.root, "token");
    if (!token.size)
        return NULL;
    text_append_escaped(out, token);
    buffer_append_char(out, '\n');
    if (!isatty(STDOUT_FILENO))
        return NULL;
    return console_write(STDERR_FILENO, SLICE("sear: keep this token; the server cannot show it again\n"));
}

static struct error *remove_named(struct api *api, const struct collection *collection, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "%s/", collection->path);
    url_append_encoded(&path, slice_from_string(name));
    return api_send(api, (struct api_call){"DELETE", buffer_string(&path)});
}

static struct error *check_operands(const struct collection *collection, const char *const *operands)
{
    struct slice action = slice_from_string(operands[0]);
    bool takes_name = slice_is(action, "new") || slice_is(action, collection->removal);
    if (!takes_name && !slice_is(action, "list"))
        return error_create(ERROR_USAGE, "sear %s needs an action: %s", collection->command, collection->actions);
    if (takes_name)
        TRY(name_check("the name", slice_from_string(operands[1])));
    const char *extra = operands[1 + takes_name];
    return extra ? error_create(ERROR_USAGE, "'%s' is one argument too many", extra) : NULL;
}

static struct error *manage(const struct collection *collection, const char *const *operands, const void *settings,
                            const struct client_settings *client, bool as_json)
{
    TRY(check_operands(collection, operands));
    CLEANUP(buffer_deinit) struct buffer body = {0};
    bool is_new = strcmp(operands[0], "new") == 0;
    if (is_new) {
        struct json json = {.out = &body};
        json_begin_object(&json, NULL);
        json_string(&json, "name", operands[1]);
        if (collection->write_new)
            TRY(collection->write_new(settings, &json));
        json_end_object(&json);
    }

    CLEANUP(api_deinit) struct api api = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    TRY(api_init(&api, client));
    if (is_new) {
        TRY(create(&api, collection, buffer_slice(&body), &out));
    } else if (strcmp(operands[0], "list") == 0) {
        TRY(api_send(&api, (struct api_call){"GET", collection->path}));
        collection->write_list(&api.answer.root, &out);
    } else {
        TRY(remove_named(&api, collection, operands[1]));
    }
    return console_write(STDOUT_FILENO, buffer_slice(as_json ? &api.reply.body : &out));
}

static struct error *write_token(const void *settings, struct json *body)
{
    json_string(body, "role", ((const struct server_settings *)settings)->role);
    return NULL;
}

struct error *client_manage_tokens(struct invocation *invocation)
{
    static const struct collection tokens = {
        "server token", "/tokens", "revoke", "new NAME, list or revoke NAME", write_token, listing_write_tokens};
    const struct server_settings *settings = invocation->settings;
    return manage(&tokens, invocation->operands + 1, settings, &settings->client, settings->json);
}

struct error *client_manage_agents(struct invocation *invocation)
{
    static const struct collection agents = {
        "agent", "/agents", "revoke", "new NAME, list, revoke NAME or run", NULL, listing_write_agents};
    const struct agent_settings *settings = invocation->settings;
    return manage(&agents, invocation->operands, settings, &settings->client, settings->json);
}

static struct error *write_target(const struct schedule_settings *settings, struct json *body)
{
    const char *const targets[][2] = {{"pid", settings->pid},
                                      {"process", settings->process},
                                      {"cgroup", settings->cgroup},
                                      {"resolver", settings->resolver},
                                      {"all", settings->all ? "" : NULL}};
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_COUNT(targets); i++) {
        if (!targets[i][1])
            continue;
        json_string(body, "target_kind", targets[i][0]);
        json_string(body, "target", targets[i][1]);
        count++;
    }
    if (count != 1)
        return error_create(ERROR_USAGE, "a schedule needs one of --pid, --process, --cgroup, --resolver and --all");
    return NULL;
}

static struct error *write_schedule(const void *context, struct json *body)
{
    const struct schedule_settings *settings = context;
    if (!settings->agent || !settings->every_ns || !settings->for_ns)
        return error_create(ERROR_USAGE, "a schedule needs --agent, --every and --for");
    if (settings->for_ns > settings->every_ns)
        return error_create(ERROR_USAGE, "--for is longer than --every");
    TRY(write_target(settings, body));
    json_string(body, "agent", settings->agent);
    json_string(body, "service", settings->service);
    json_integer(body, "every_ms", settings->every_ns / NS_PER_MS);
    json_integer(body, "for_ms", settings->for_ns / NS_PER_MS);
    json_bool(body, "waits", settings->waits);
    if (settings->rate_hz)
        json_integer(body, "rate_hz", settings->rate_hz);
    CLEANUP(buffer_deinit) struct buffer labels = {0};
    vector_for_each (label, &settings->labels)
        TRY(labels_add_pair(&labels, slice_from_string(*label)));
    labels_write_json(body, "labels", buffer_slice(&labels));
    return NULL;
}

struct error *client_manage_schedules(struct invocation *invocation)
{
    static const struct collection schedules = {
        "schedule", "/schedules", "delete", "new NAME, list or delete NAME", write_schedule, listing_write_schedules};
    const struct schedule_settings *settings = invocation->settings;
    return manage(&schedules, invocation->operands, settings, &settings->client, settings->json);
}
