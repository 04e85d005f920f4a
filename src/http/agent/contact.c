#include "http/agent/agent_state.h"

#include <unistd.h>

#include "base/clock.h"
#include "http/common/names.h"
#include "options/console.h"
#include "render/text.h"

/* After failures, the longest pause is this many polls. */
enum { POLL_BACKOFF_LIMIT = 6, UPLOAD_BACKOFF_LIMIT = 30, LONGEST_RETRY_AFTER_S = 3600 };

/* Doubles from half a second, and is random within its last half, so that a fleet does not come back at once. */
static void back_off(struct attempts *attempts, const struct agent *agent, int64_t polls_at_most)
{
    int64_t pause_ns = MIN(NS_PER_SECOND / 2 << MIN(attempts->failures, 20), polls_at_most * agent->settings->poll_ns);
    int64_t asked_ns = MIN(agent->api.reply.retry_after_s, LONGEST_RETRY_AFTER_S) * NS_PER_SECOND;
    attempts->failures++;
    attempts->next_ns = clock_now_ns() + MAX(pause_ns / 2, asked_ns) + random_below(pause_ns / 2);
}

static void write_report(const struct agent *agent, struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, "host", agent->host);
    json_string(json, "version", SEAR_VERSION);
    json_integer(json, "poll_ms", agent->settings->poll_ns / NS_PER_MS);
    json_unsigned(json, "spooled", agent->spool.entries.count);
    json_integer(json, "dropped", agent->dropped);
    json_string(json, "error", agent->trouble);
    json_begin_array(json, "runs");
    vector_for_each (assignment, &agent->assignments) {
        if (!(*assignment)->ended_ms)
            continue;
        json_begin_object(json, NULL);
        json_string(json, "schedule", (*assignment)->name);
        json_integer(json, "time_ms", (*assignment)->ended_ms);
        json_string(json, "error", (*assignment)->error);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void announce(const struct agent *agent)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_printf(&line, "sear: connected to %s as ", agent->api.server);
    text_append_escaped(&line, json_member_text(&agent->api.answer.root, "agent"));
    buffer_append_char(&line, '\n');
    error_destroy(console_write(STDERR_FILENO, buffer_slice(&line)));
}

/* A refusal that is the server's own, and not a proxy's. */
static bool is_refusal(const struct api *api)
{
    return (api->reply.status == 401 || api->reply.status == 403) && json_has(&api->answer.root, "error");
}

struct error *contact_poll(struct agent *agent)
{
    CLEANUP(buffer_deinit) struct buffer body = {0};
    write_report(agent, &(struct json){.out = &body});
    struct error *error = api_send(&agent->api, (struct api_call){"POST", "/poll", buffer_slice(&body)});
    if (error && is_refusal(&agent->api)) {
        state_take_schedules(agent, &(struct json_value){JSON_NULL});
        return error_advise(error, "`sear agent new NAME` makes an agent's token.");
    }
    if (error && !agent->has_connected && error->kind == ERROR_UNSUPPORTED)
        return error;
    if (error) {
        if (!agent->polls.failures)
            console_warn("%s; profiles will wait in %s", error->message, agent->spool.folder);
        error_destroy(error);
        back_off(&agent->polls, agent, POLL_BACKOFF_LIMIT);
        return NULL;
    }
    if (!agent->has_connected || agent->polls.failures) {
        announce(agent);
        agent->uploads = (struct attempts){0};
    }
    int64_t poll_ns = agent->settings->poll_ns;
    agent->has_connected = true;
    agent->polls = (struct attempts){clock_now_ns() + poll_ns - poll_ns / 10 + random_below(poll_ns / 5)};
    state_take_schedules(agent, json_member(&agent->api.answer.root, "schedules"));
    return NULL;
}

/* Whether the server has judged the profile itself, so that sending it again is of no use. */
static bool is_rejection(const struct api *api)
{
    unsigned status = api->reply.status;
    return status == 413 || ((status == 400 || status == 403 || status == 422) && json_has(&api->answer.root, "error"));
}

void contact_upload(struct agent *agent)
{
    size_t index = agent->upload_index % agent->spool.entries.count;
    CLEANUP(buffer_deinit) struct buffer file = {0};
    CLEANUP(buffer_deinit) struct buffer path = {0};
    const char *schedule = NULL;
    struct api_call call = {"POST", .idempotency_key = agent->spool.entries.items[index].name};
    struct error *error = spool_read(&agent->spool, index, &file, &schedule, &call.profile);
    bool is_hopeless = error;
    if (!error) {
        buffer_append_string(&path, "/profiles");
        url_append_parameter(&path, "schedule", schedule);
        call.path = buffer_string(&path);
        error = api_send(&agent->api, call);
        is_hopeless = error && is_rejection(&agent->api);
    }

    if (error && !is_hopeless) {
        agent->upload_index += agent->api.reply.status == 500;
        back_off(&agent->uploads, agent, UPLOAD_BACKOFF_LIMIT);
    } else {
        spool_remove(&agent->spool, index);
        agent->upload_index = 0;
        agent->uploads = (struct attempts){0};
        agent->dropped += is_hopeless;
        agent->is_unsaved |= is_hopeless;
    }
    /* The polls tell of a server that is away. */
    if (error && !is_hopeless && !agent->api.reply.status)
        error_destroy(error);
    else
        state_note(&agent->trouble, agent->spool.folder,
                   error_wrap(error, is_hopeless ? "a profile was dropped" : "cannot upload"));
}
