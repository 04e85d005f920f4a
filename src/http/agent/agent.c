#include "http/agent/agent.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/own_folder.h"
#include "console/console.h"
#include "http/agent/assignment.h"
#include "http/client/api.h"
#include "http/common/durable_file.h"
#include "http/common/names.h"
#include "http/common/timestamp.h"
#include "render/text/text.h"

/* Beyond a run's duration, for naming what it sampled. */
#define FINISHING_NS (300 * NS_PER_SECOND)
#define STOPPING_NS (10 * NS_PER_SECOND)
#define LAST_UPLOADS_NS (5 * NS_PER_SECOND)

/* After failures, the longest pause is this many polls. */
enum { POLL_BACKOFF_LIMIT = 6, UPLOAD_BACKOFF_LIMIT = 30 };

enum { LONGEST_RETRY_AFTER_S = 3600, STATE_LIMIT = 16 << 20 };

/* Something that is tried again, later each time. */
struct backoff {
    int64_t next_ns;
    unsigned failures;
};

struct agent {
    const struct agent_settings *settings;
    char *host, *recorder_path, *state_path;
    int lock_fd, signal_fd;
    struct api api;
    struct spool spool;
    VECTOR(struct assignment *) assignments;
    struct backoff polls, uploads;
    size_t upload_index; /* moves on past a profile that the server keeps failing on */
    int64_t dropped;
    char *upload_error; /* why it last dropped a profile or failed to upload, until an upload succeeds */
    bool has_connected, is_unsaved;
};

/* Logs the error after `subject` if it is news, keeps it for the next poll, and destroys it. NULL clears it. */
static void report_error(char **place, const char *subject, struct error *error)
{
    if (error && (!*place || strcmp(*place, error->message) != 0))
        console_warn("%s: %s", subject, error->message);
    memory_free(*place);
    *place = error ? memory_copy_string(error->message) : NULL;
    error_destroy(error);
}

static struct assignment *take_known(struct agent *agent, const struct json_value *schedule)
{
    vector_for_each (place, &agent->assignments) {
        struct assignment *known = *place;
        if (known && slice_is(json_member_text(schedule, "name"), known->name) &&
            json_member_integer(schedule, "created_ms", 0) == known->created_ms) {
            *place = NULL;
            return known;
        }
    }
    return NULL;
}

/* Makes the assignments those of a poll's answer, and keeps the progress of those that it has. */
static void take_schedules(struct agent *agent, const struct json_value *schedules)
{
    __typeof__(agent->assignments) current = {0};
    json_for_each (schedule, schedules) {
        struct assignment *known = take_known(agent, schedule), *assignment = known ?: assignment_create(schedule);
        if (assignment)
            vector_push(&current, assignment);
        agent->is_unsaved |= assignment != known;
    }
    vector_for_each (deleted, &agent->assignments) {
        agent->is_unsaved |= *deleted != NULL;
        assignment_destroy(*deleted);
    }
    vector_deinit(&agent->assignments);
    agent->assignments = current;
}

/* The schedules and their progress outlast a restart, so that runs go on while the server is away. */
static void load_state(struct agent *agent)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(json_document_deinit) struct json_document document = {0};
    struct error *error = file_read(agent->state_path, STATE_LIMIT, &text);
    if (!error)
        error = error_wrap(json_parse_object(buffer_slice(&text), &document), "cannot read %s", agent->state_path);
    if (error && error->system_code != ENOENT)
        console_warn("%s", error->message);
    if (!error) {
        agent->dropped = json_member_integer(&document.root, "dropped", 0);
        take_schedules(agent, json_member(&document.root, "schedules"));
    }
    error_destroy(error);
    agent->is_unsaved = true;
}

static void save_state(struct agent *agent)
{
    if (!agent->is_unsaved)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct json json = {.out = &text};
    json_begin_object(&json, NULL);
    json_integer(&json, "dropped", agent->dropped);
    json_begin_array(&json, "schedules");
    vector_for_each (assignment, &agent->assignments)
        assignment_write(*assignment, &json);
    json_end_array(&json);
    json_end_object(&json);
    struct error *error = durable_write(agent->state_path, buffer_slice(&text));
    if (error)
        report_error(&agent->upload_error, agent->spool.folder,
                     error_wrap(error, "cannot write %s", agent->state_path));
    agent->is_unsaved = false;
}

static void push_pairs(string_vector *command, const char *option, const string_vector *values)
{
    vector_for_each (value, values) {
        vector_push(command, option);
        vector_push(command, *value);
    }
}

/* All that the server chose is joined to an option's name, so none of it can become a command to record. */
static struct error *start_run(struct agent *agent, struct assignment *assignment)
{
    const struct agent_settings *settings = agent->settings;
    CLEANUP(buffer_deinit) struct buffer target = {0};
    TRY(assignment_resolve_target(assignment, &settings->resolvers, &target));
    AUTO_FREE char *duration = string_printf("--duration=%" PRId64 "ms", assignment->for_ms);
    AUTO_FREE char *rate = string_printf("--freq=%" PRId64, assignment->rate_hz);
    AUTO_FREE char *host = string_printf("--label=host=%s", agent->host);
    const char *const words[] = {agent->recorder_path,   "record", "--quiet", "--output=-", "--no-source",
                                 buffer_string(&target), duration, rate,      host};
    CLEANUP(vector_deinit) string_vector command = {0};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        vector_push(&command, words[i]);
    if (!assignment->waits)
        vector_push(&command, "--no-waits");
    push_pairs(&command, "--label", &settings->labels);
    push_pairs(&command, "--debug-dir", &settings->debug_dirs);
    vector_push(&command, NULL);

    TRY(spool_begin(&agent->spool, assignment->name, &assignment->draft));
    assignment->give_up_ns = clock_now_ns() + assignment->for_ms * NS_PER_MS + FINISHING_NS;
    return child_start(&assignment->recorder, command.items, assignment->draft.fd, settings->spool_bytes);
}

static void end_run(struct agent *agent, struct assignment *assignment, struct error *error)
{
    child_deinit(&assignment->recorder);
    spool_draft_deinit(&assignment->draft);
    assignment->ended_ms = timestamp_now_ms();
    bool was_failing = assignment->error;
    report_error(&assignment->error, assignment->name, error);
    /* News goes out at once, unless the server is away. */
    if (!agent->polls.failures && was_failing != (assignment->error != NULL))
        agent->polls.next_ns = 0;
}

static struct error *keep_recording(struct agent *agent, struct assignment *assignment)
{
    int64_t dropped = agent->dropped;
    struct error *error = child_result(&assignment->recorder, "the recorder");
    struct stat status;
    if (error && fstat(assignment->draft.fd, &status) == 0 && status.st_size >= agent->spool.limit) {
        error_destroy(error);
        error = error_create(ERROR_FAILED, "the profile is larger than the spool's limit of %s (--spool-size)",
                             format_bytes(agent->spool.limit).text);
        agent->dropped++;
    } else if (!error) {
        error = spool_commit(&agent->spool, &assignment->draft, &agent->dropped);
        agent->dropped += error != NULL;
    }
    if (!error && agent->dropped > dropped)
        report_error(&agent->upload_error, agent->spool.folder,
                     error_create(ERROR_FAILED, "the spool is at its limit of %s, so its oldest are dropped",
                                  format_bytes(agent->spool.limit).text));
    agent->is_unsaved |= agent->dropped > dropped;
    return error;
}

/* Starts the runs that are due, and spools those that have ended. Gives the time to call it again. */
static int64_t advance_runs(struct agent *agent)
{
    int64_t next_ns = INT64_MAX;
    vector_for_each (each, &agent->assignments) {
        struct assignment *assignment = *each;
        if (assignment->recorder.pid && child_wait(&assignment->recorder, 0))
            end_run(agent, assignment, keep_recording(agent, assignment));
        if (assignment->recorder.pid && clock_now_ns() >= assignment->give_up_ns)
            end_run(agent, assignment, error_create(ERROR_FAILED, "the recorder did not finish, and was killed"));
        if (!assignment->recorder.pid && clock_now_ns() >= assignment->due_ns) {
            assignment_advance(assignment);
            assignment->started_ms = timestamp_now_ms();
            agent->is_unsaved = true;
            struct error *error = start_run(agent, assignment);
            if (error)
                end_run(agent, assignment, error);
        }
        next_ns = MIN(next_ns, assignment->recorder.pid ? assignment->give_up_ns : assignment->due_ns);
    }
    return next_ns;
}

/* Ends them early, and spools what they have. */
static void finish_runs(struct agent *agent)
{
    vector_for_each (each, &agent->assignments)
        if ((*each)->recorder.pid)
            kill((*each)->recorder.pid, SIGTERM);
    vector_for_each (each, &agent->assignments)
        if ((*each)->recorder.pid && child_wait(&(*each)->recorder, STOPPING_NS))
            error_destroy(keep_recording(agent, *each));
}

/* Doubles from half a second, and is random within its last half, so that a fleet does not come back at once. */
static void back_off(struct backoff *backoff, const struct agent *agent, int64_t polls_at_most)
{
    int64_t pause_ns = MIN(NS_PER_SECOND / 2 << MIN(backoff->failures, 20), polls_at_most * agent->settings->poll_ns);
    int64_t asked_ns = MIN(agent->api.reply.retry_after_s, LONGEST_RETRY_AFTER_S) * NS_PER_SECOND;
    backoff->failures++;
    backoff->next_ns = clock_now_ns() + MAX(pause_ns / 2, asked_ns) + random_below(pause_ns / 2);
}

static void write_report(const struct agent *agent, struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, "host", agent->host);
    json_string(json, "version", SEAR_VERSION);
    json_integer(json, "poll_ms", agent->settings->poll_ns / NS_PER_MS);
    json_unsigned(json, "spooled", agent->spool.entries.count);
    json_integer(json, "dropped", agent->dropped);
    json_string(json, "error", agent->upload_error);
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

/* An error means that the agent cannot go on. */
static struct error *poll_server(struct agent *agent)
{
    CLEANUP(buffer_deinit) struct buffer body = {0};
    write_report(agent, &(struct json){.out = &body});
    struct error *error = api_send(&agent->api, (struct api_call){"POST", "/poll", buffer_slice(&body)});
    if (error && is_refusal(&agent->api)) {
        take_schedules(agent, &(struct json_value){JSON_NULL});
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
        agent->uploads = (struct backoff){0};
    }
    int64_t poll_ns = agent->settings->poll_ns;
    agent->has_connected = true;
    agent->polls = (struct backoff){clock_now_ns() + poll_ns - poll_ns / 10 + random_below(poll_ns / 5)};
    take_schedules(agent, json_member(&agent->api.answer.root, "schedules"));
    return NULL;
}

/* Whether the server has judged the profile itself, so that sending it again is of no use. */
static bool is_rejection(const struct api *api)
{
    unsigned status = api->reply.status;
    return status == 413 || ((status == 400 || status == 403 || status == 422) && json_has(&api->answer.root, "error"));
}

/* Makes one attempt, with one profile. */
static void upload_next(struct agent *agent)
{
    size_t index = agent->upload_index % agent->spool.entries.count;
    CLEANUP(buffer_deinit) struct buffer file = {0};
    CLEANUP(buffer_deinit) struct buffer path = {0};
    const char *schedule = NULL;
    struct api_call call = {"POST", .idempotency_key = agent->spool.entries.items[index].name};
    struct error *error = spool_read(&agent->spool, index, &file, &schedule, &call.profile);
    bool is_dropped = error;
    if (!error) {
        buffer_append_string(&path, "/profiles");
        url_append_parameter(&path, "schedule", schedule);
        call.path = buffer_string(&path);
        error = api_send(&agent->api, call);
        is_dropped = error && is_rejection(&agent->api);
    }

    if (error && !is_dropped) {
        agent->upload_index += agent->api.reply.status == 500;
        back_off(&agent->uploads, agent, UPLOAD_BACKOFF_LIMIT);
    } else {
        spool_remove(&agent->spool, index);
        agent->upload_index = 0;
        agent->uploads = (struct backoff){0};
        agent->dropped += is_dropped;
        agent->is_unsaved |= is_dropped;
    }
    /* The polls tell of a server that is away. */
    if (error && !is_dropped && !agent->api.reply.status)
        error_destroy(error);
    else
        report_error(&agent->upload_error, agent->spool.folder,
                     error_wrap(error, is_dropped ? "a profile was dropped" : "cannot upload"));
}

static void agent_deinit(struct agent *agent)
{
    vector_for_each (assignment, &agent->assignments)
        assignment_destroy(*assignment);
    vector_deinit(&agent->assignments);
    spool_deinit(&agent->spool);
    api_deinit(&agent->api);
    fd_close(&agent->lock_fd);
    fd_close(&agent->signal_fd);
    memory_free(agent->host);
    memory_free(agent->recorder_path);
    memory_free(agent->state_path);
    memory_free(agent->upload_error);
}

static struct error *check_settings(const struct agent_settings *settings)
{
    if (settings->poll_ns < 10 * NS_PER_MS || settings->poll_ns > 3600 * NS_PER_SECOND)
        return error_create(ERROR_USAGE, "--poll must be from 10ms to 1h");
    if (settings->spool_bytes < 1024)
        return error_create(ERROR_USAGE, "--spool-size must be at least 1k");
    if (settings->host)
        TRY(name_check("--host", slice_from_string(settings->host)));
    CLEANUP(buffer_deinit) struct buffer labels = {0};
    vector_for_each (label, &settings->labels)
        TRY(labels_add_pair(&labels, slice_from_string(*label)));
    return resolvers_check(&settings->resolvers);
}

/* By default each token has a folder of its own, so that several agents can run as one user. */
static char *choose_folder(const struct agent *agent)
{
    const char *given = agent->settings->data ?: getenv("STATE_DIRECTORY"), *base = environment_get("XDG_STATE_HOME");
    struct digest digest = secret_digest(agent->api.authorization);
    if (given)
        return memory_copy_string(given);
    if (base)
        return string_printf("%s/sear/agent-%.8s", base, digest.text);
    return string_printf("%s/.local/state/sear/agent-%.8s", environment_get("HOME") ?: ".", digest.text);
}

static bool is_told_to_stop(UNUSED void *context)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static bool has_passed(void *deadline_ns)
{
    return clock_now_ns() > *(int64_t *)deadline_ns;
}

static struct error *agent_init(struct agent *agent)
{
    const struct agent_settings *settings = agent->settings;
    TRY(check_settings(settings));
    TRY(api_init(&agent->api, &settings->client));
    agent->api.http.is_interrupted = is_told_to_stop;
    char machine[HOST_NAME_MAX + 1] = "";
    gethostname(machine, HOST_NAME_MAX);
    agent->host = memory_copy_string(settings->host ?: machine);
    TRY(own_folder_path("sear", &agent->recorder_path));

    AUTO_FREE char *folder = choose_folder(agent);
    AUTO_FREE char *spool_folder = string_printf("%s/spool", folder);
    agent->state_path = string_printf("%s/state.json", folder);
    TRY(error_advise(folder_claim(folder, (const char *const[]){"spool", "state.json", NULL})
                         ?: folder_lock(folder, "agent", &agent->lock_fd),
                     "--data names another folder."));
    TRY(spool_init(&agent->spool, spool_folder, settings->spool_bytes));
    load_state(agent);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    agent->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return agent->signal_fd < 0 ? error_from_system(errno, "cannot watch for signals") : NULL;
}

/* False once it is told to stop. */
static bool sleep_until(const struct agent *agent, int64_t time_ns)
{
    int64_t wait_ms = MAX(time_ns - clock_now_ns(), -1) / NS_PER_MS;
    poll(&(struct pollfd){agent->signal_fd, POLLIN}, 1, (int)MIN(wait_ms + (time_ns > clock_now_ns()), INT_MAX));
    for (struct signalfd_siginfo signal; read(agent->signal_fd, &signal, sizeof signal) > 0;)
        if (signal.ssi_signo != SIGCHLD)
            return false;
    return true;
}

static struct error *serve(struct agent *agent)
{
    for (int64_t next_ns = 0; sleep_until(agent, next_ns);) {
        if (clock_now_ns() >= agent->polls.next_ns)
            TRY(poll_server(agent));
        if (agent->spool.entries.count && clock_now_ns() >= agent->uploads.next_ns)
            upload_next(agent);
        next_ns = advance_runs(agent);
        next_ns = MIN(next_ns, agent->polls.next_ns);
        if (agent->spool.entries.count)
            next_ns = MIN(next_ns, agent->uploads.next_ns);
        save_state(agent);
    }

    /* A pod's spool ends with the pod. */
    finish_runs(agent);
    int64_t deadline_ns = clock_now_ns() + LAST_UPLOADS_NS;
    agent->api.http.is_interrupted = has_passed;
    agent->api.http.context = &deadline_ns;
    for (agent->uploads.failures = 0;
         agent->spool.entries.count && !agent->uploads.failures && !has_passed(&deadline_ns);)
        upload_next(agent);
    agent->api.http.is_interrupted = NULL;
    agent->api.http.context = NULL;
    return NULL;
}

struct error *agent_run(struct invocation *invocation)
{
    if (invocation->operand_count > 1)
        return error_create(ERROR_USAGE, "'%s' is one argument too many: the token tells which agent this is",
                            invocation->operands[1]);
    CLEANUP(agent_deinit) struct agent agent = {invocation->settings, .lock_fd = -1, .signal_fd = -1};
    TRY(agent_init(&agent));
    struct error *error = serve(&agent);
    save_state(&agent);
    return error;
}
