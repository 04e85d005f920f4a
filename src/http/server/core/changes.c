/* The jobs that watch a schedule's profiles for changes. */
#include "console/console.h"
#include "http/common/http_client.h"
#include "http/common/json_text.h"
#include "http/server/core/background.h"
#include "http/server/store/profiles.h"
#include "http/server/tasks/compare.h"

enum {
    ATTEMPT_LIMIT = 36, /* about a day */
    BUSY_SAMPLES = 100,
    WEBHOOK_TIMEOUT_SECONDS = 15,
};

/* Profiles that cannot be compared have changed too, unless both were nearly idle. */
static struct error *compare_pair(struct server *server, struct stored_profile *base, struct stored_profile *new,
                                  struct buffer *outcome)
{
    struct compare_request request = {{{&base->blob_key, 1}, {&new->blob_key, 1}},
                                      .least_fraction = server->settings->flag_percent / 100};
    struct error *error = compare_blobs(&server->sandbox, &server->store, &request, outcome);
    if (!error || error->kind == ERROR_SYSTEM || error->kind == ERROR_FAILED)
        return error;
    compare_write_failure(error, !task_error_is_limit(error) && MAX(base->samples, new->samples) >= BUSY_SAMPLES,
                          outcome);
    error_destroy(error);
    return NULL;
}

static struct error *save(struct server *server, const struct job *job, const char *base_id, struct buffer *outcome)
{
    CLEANUP(json_document_deinit) struct json_document document;
    TRY(json_parse_object(buffer_slice(outcome), &document));
    bool is_flagged = json_member_integer(&document.root, "significant", 0), is_ours;
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(server->store.catalog, SQL_WRITE, &sql));
    TRY(job_finish(sql, job, &is_ours));
    if (!is_ours)
        return NULL;
    TRY(profiles_set_comparison(sql, job->subject, base_id, is_flagged, buffer_string(outcome)));
    if (is_flagged && server->settings->webhook)
        TRY(job_add(sql, JOB_NOTIFY, job->subject, job->due_ms));
    TRY(sql_commit(sql));
    server->statistics.comparisons++;
    server->statistics.flagged_profiles += is_flagged;
    if (is_flagged)
        background_wake(server->background, JOB_NOTIFY);
    return NULL;
}

static bool is_exhausted(const struct job *job)
{
    if (job->attempts > ATTEMPT_LIMIT)
        console_warn("the job '%s %s' is given up after %d attempts", job->kind, job->subject, ATTEMPT_LIMIT);
    return job->attempts > ATTEMPT_LIMIT;
}

struct error *changes_compare(struct server *server, const struct job *job)
{
    CLEANUP(record_list_deinit) profile_list new = {0};
    CLEANUP(record_list_deinit) profile_list base = {0};
    TRY(profiles_find(&server->store, job->subject, &new));
    if (new.count)
        TRY(profiles_find_previous(&server->store, new.items, &base));
    if (!base.count || is_exhausted(job))
        return job_drop(server->store.catalog, job);
    CLEANUP(buffer_deinit) struct buffer outcome = {0};
    TRY(compare_pair(server, base.items, new.items, &outcome));
    return save(server, job, base.items->id, &outcome);
}

/* Chat services act on <...> and on @names in a message's text, and names are not ours. */
static void write_chat_text(struct json *json, const struct stored_profile *profile, const char *url)
{
    CLEANUP(json_document_deinit) struct json_document outcome;
    error_destroy(json_parse_object(slice_from_string(profile->comparison), &outcome));
    AUTO_FREE char *plain =
        string_printf("%s on %s changed: %s. %s", profile->service, profile->host,
                      json_member_string(&outcome.root, "headline"), json_member_string(&outcome.root, "summary"));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (const char *at = plain; *at; at++) {
        const char *escape = *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                             : *at == '@' ? "@\u200b"
                                          : NULL;
        buffer_append_slice(&text, escape ? slice_from_string(escape) : (struct slice){at, 1});
    }
    buffer_printf(&text, " %s", url);
    json_slice(json, "text", buffer_slice(&text));
}

static void write_event(const struct server *server, const struct stored_profile *profile, struct json *json)
{
    AUTO_FREE char *url =
        string_printf("%s/compare?base.id=%s&new.id=%s", server->url, profile->compared_with, profile->id);
    json_begin_object(json, NULL);
    json_string(json, "event", "profile.changed");
    write_chat_text(json, profile, url);
    json_string(json, "url", url);
    json_begin_object(json, "profile");
    record_write_json(json, &stored_profile_type, profile);
    json_end_object(json);
    json_end_object(json);
}

struct error *changes_notify(struct server *server, const struct job *job)
{
    CLEANUP(record_list_deinit) profile_list found = {0};
    TRY(profiles_find(&server->store, job->subject, &found));
    if (!found.count || !server->settings->webhook || is_exhausted(job))
        return job_drop(server->store.catalog, job);
    CLEANUP(buffer_deinit) struct buffer body = {0};
    write_event(server, found.items, &(struct json){.out = &body});

    AUTO_FREE char *key = string_printf("Idempotency-Key: %s", job->subject);
    struct http_request request = {"POST", server->settings->webhook,
                                   (const char *const[]){"Content-Type: application/json", key, NULL},
                                   buffer_slice(&body), WEBHOOK_TIMEOUT_SECONDS};
    CLEANUP(http_client_deinit)
    struct http_client client = {.is_interrupted = background_is_stopping, .context = server->background};
    CLEANUP(http_reply_deinit) struct http_reply reply = {0};
    TRY(error_wrap(http_client_send(&client, &request, &reply), "cannot reach the webhook"));
    if (reply.status / 100 != 2)
        return error_create(ERROR_FAILED, "the webhook gave HTTP %u", reply.status);
    server->statistics.webhooks++;
    return job_drop(server->store.catalog, job);
}
