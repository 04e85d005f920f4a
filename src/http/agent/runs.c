#include "http/agent/agent_state.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "http/agent/target.h"
#include "http/common/timestamp.h"

/* Beyond a run's duration, for naming what it sampled. */
#define FINISHING_NS (300 * NS_PER_SECOND)
#define STOPPING_NS (10 * NS_PER_SECOND)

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
    TRY(target_resolve(assignment, &settings->resolvers, &target));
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
    state_note(&assignment->error, assignment->name, error);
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
        state_note(&agent->trouble, agent->spool.folder,
                   error_create(ERROR_FAILED, "the spool is at its limit of %s, so its oldest are dropped",
                                format_bytes(agent->spool.limit).text));
    agent->is_unsaved |= agent->dropped > dropped;
    return error;
}

int64_t runs_tend(struct agent *agent)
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

void runs_finish(struct agent *agent)
{
    vector_for_each (each, &agent->assignments)
        if ((*each)->recorder.pid)
            kill((*each)->recorder.pid, SIGTERM);
    vector_for_each (each, &agent->assignments)
        if ((*each)->recorder.pid && child_wait(&(*each)->recorder, STOPPING_NS))
            error_destroy(keep_recording(agent, *each));
}
