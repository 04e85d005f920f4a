/* The commands that make, list and remove tokens, agents and schedules. */
#include <stdio.h>
#include <unistd.h>

#include "console/console.h"
#include "http/client/api.h"
#include "http/client/commands.h"
#include "http/common/names.h"
#include "http/common/timestamp.h"
#include "render/text/table.h"

static struct formatted ago(int64_t time_ms)
{
    int64_t seconds = MAX(timestamp_now_ms() - time_ms, 0) / 1000;
    int64_t unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : seconds < 172800 ? 3600 : 86400;
    struct formatted result = {"never"};
    if (time_ms)
        snprintf(result.text, sizeof result.text, "%.24s ago",
                 period_format(MAX(seconds / unit, 1) * unit * 1000).text);
    return result;
}

static void add_member(struct table *table, const struct json_value *object, const char *key)
{
    table_add(table, STYLE_PLAIN, json_member_string(object, key));
}

static void add_time(struct table *table, const struct json_value *object, const char *key)
{
    table_add(table, STYLE_PLAIN, ago(json_member_integer(object, key, 0)).text);
}

static void add_count(struct table *table, const struct json_value *object, const char *key)
{
    table_add(table, STYLE_PLAIN, format_count((uint64_t)json_member_integer(object, key, 0)).text);
}

/* Errors are long, so they go below the table. */
static void append_error(struct buffer *out, const char *name, const struct json_value *report)
{
    if (!json_member_text(report, "error").size)
        return;
    AUTO_FREE char *line =
        string_printf("%s on %s: %s", name, json_member_string(report, "host"), json_member_string(report, "error"));
    buffer_append_string(out, out->size ? "" : "\n");
    text_append_escaped(out, slice_from_string(line));
    buffer_append_char(out, '\n');
}

/* This and the two after it take the answer to their GET. */
static void list_tokens(const struct json_value *answer, struct table *table, UNUSED struct buffer *errors)
{
    static const struct table_column columns[] = {{"NAME"}, {"ROLE"}, {"CREATED"}, {"REVOKED"}};
    *table = (struct table){columns, ARRAY_COUNT(columns)};
    json_for_each (token, json_member(answer, "tokens")) {
        int64_t revoked_ms = json_member_integer(token, "revoked_ms", 0);
        add_member(table, token, "name");
        add_member(table, token, "role");
        add_time(table, token, "created_ms");
        table_add(table, STYLE_PLAIN, revoked_ms ? ago(revoked_ms).text : "");
    }
}

static void add_host(struct table *table, const struct json_value *agent, const struct json_value *host)
{
    bool is_revoked = json_member_integer(agent, "revoked_ms", 0), is_online = json_member_integer(host, "online", 0);
    add_member(table, agent, "name");
    table_add(table, STYLE_PLAIN, is_revoked ? "revoked" : is_online ? "online" : host->type ? "away" : "new");
    add_member(table, host, "host");
    add_time(table, host, "seen_ms");
    add_count(table, host, "spooled");
    add_count(table, host, "dropped");
    add_member(table, host, "version");
}

static void list_agents(const struct json_value *answer, struct table *table, struct buffer *errors)
{
    static const struct table_column columns[] = {{"NAME"},          {"STATE"},         {"HOST"},   {"LAST SEEN"},
                                                  {"SPOOLED", true}, {"DROPPED", true}, {"VERSION"}};
    *table = (struct table){columns, ARRAY_COUNT(columns)};
    json_for_each (agent, json_member(answer, "agents")) {
        const struct json_value *hosts = json_member(agent, "hosts");
        for (size_t i = 0; i < MAX(json_length(hosts), 1); i++) {
            add_host(table, agent, json_item(hosts, i));
            append_error(errors, json_member_string(agent, "name"), json_item(hosts, i));
        }
        json_for_each (run, json_member(agent, "errors"))
            append_error(errors, json_member_string(run, "schedule"), run);
    }
}

static void list_schedules(const struct json_value *answer, struct table *table, struct buffer *errors)
{
    static const struct table_column columns[] = {{"NAME"},      {"AGENT"},    {"TARGET"},  {"EVERY", true},
                                                  {"FOR", true}, {"HZ", true}, {"LAST RUN"}};
    *table = (struct table){columns, ARRAY_COUNT(columns)};
    json_for_each (schedule, json_member(answer, "schedules")) {
        const struct json_value *last = json_item(json_member(schedule, "runs"), 0);
        AUTO_FREE char *kind = string_printf("%s ", json_member_string(schedule, "target_kind"));
        add_member(table, schedule, "name");
        add_member(table, schedule, "agent");
        table_add_cell(table, (struct table_cell){json_member_string(schedule, "target"), .prefix = kind});
        table_add(table, STYLE_PLAIN, period_format(json_member_integer(schedule, "every_ms", 0)).text);
        table_add(table, STYLE_PLAIN, period_format(json_member_integer(schedule, "for_ms", 0)).text);
        add_count(table, schedule, "rate_hz");
        table_add_cell(table, (struct table_cell){ago(json_member_integer(last, "time_ms", 0)).text,
                                                  .suffix = json_member_text(last, "error").size ? ", failed" : NULL});
        json_for_each (run, json_member(schedule, "runs"))
            append_error(errors, json_member_string(schedule, "name"), run);
    }
}

struct collection {
    const char *command, *path;
    const char *removal;                                                 /* the action's name */
    const char *actions;                                                 /* for a message */
    struct error *(*write_new)(const void *settings, struct json *body); /* all but the name; or NULL */
    void (*list)(const struct json_value *answer, struct table *table, struct buffer *errors);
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
        CLEANUP(table_deinit) struct table table = {0};
        CLEANUP(buffer_deinit) struct buffer errors = {0};
        collection->list(&api.answer.root, &table, &errors);
        table_write(&table, 0, console_has_color(STDOUT_FILENO), &out);
        buffer_append_slice(&out, buffer_slice(&errors));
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
    static const struct collection tokens = {"server token", "/tokens",  "revoke", "new NAME, list or revoke NAME",
                                             write_token,    list_tokens};
    const struct server_settings *settings = invocation->settings;
    return manage(&tokens, invocation->operands + 1, settings, &settings->client, settings->json);
}

struct error *client_manage_agents(struct invocation *invocation)
{
    static const struct collection agents = {"agent", "/agents",  "revoke", "new NAME, list, revoke NAME or run",
                                             NULL,    list_agents};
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
        "schedule", "/schedules", "delete", "new NAME, list or delete NAME", write_schedule, list_schedules};
    const struct schedule_settings *settings = invocation->settings;
    return manage(&schedules, invocation->operands, settings, &settings->client, settings->json);
}
