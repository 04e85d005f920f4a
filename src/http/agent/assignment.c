#include "http/agent/assignment.h"

#include <stdio.h>

#include "http/common/names.h"
#include "http/common/timestamp.h"

/* A new schedule should show a result soon. */
#define FIRST_JITTER_NS NS_PER_SECOND

#define LONGEST_PERIOD_MS (INT64_C(1) << 40)

/* Up to a tenth of the period: so that a fleet does not record in step, nor a run in step with the service's own
 * periodic work. */
static int64_t jitter_ns(const struct assignment *assignment)
{
    return random_below(MIN(assignment->every_ms / 10, assignment->every_ms - assignment->for_ms) * NS_PER_MS);
}

static struct id read_id(const struct json_value *object, const char *key)
{
    struct id id;
    snprintf(id.text, sizeof id.text, "%s", json_member_string(object, key));
    return id;
}

static void plan_first_run(struct assignment *assignment)
{
    int64_t wait_ms = assignment->started_ms + assignment->every_ms - timestamp_now_ms();
    assignment->slot_ns = clock_now_ns() + MAX(MIN(wait_ms, assignment->every_ms), 0) * NS_PER_MS;
    int64_t jitter = jitter_ns(assignment);
    assignment->due_ns = assignment->slot_ns + (assignment->started_ms ? jitter : jitter % FIRST_JITTER_NS);
}

struct assignment *assignment_create(const struct json_value *object)
{
    const struct json_value *identity = json_member(object, "lineage");
    struct assignment *assignment = memory_new(struct assignment);
    *assignment = (struct assignment){
        .name = memory_copy_string(json_member_string(object, "name")),
        .target_kind = memory_copy_string(json_member_string(object, "target_kind")),
        .target = memory_copy_string(json_member_string(object, "target")),
        .every_ms = json_member_integer(object, "every_ms", 0),
        .for_ms = json_member_integer(object, "for_ms", 0),
        .rate_hz = json_member_integer(object, "rate_hz", 0),
        .waits = json_member_integer(object, "waits", 0),
        .created_ms = json_member_integer(object, "created_ms", 0),
        .started_ms = json_member_integer(object, "started_ms", 0),
        .identity = {json_member_integer(identity, "pid", 0), json_member_integer(identity, "start_ticks", 0),
                     json_member_integer(identity, "seen_ticks", 0), read_id(identity, "boot"),
                     read_id(identity, "command"), read_id(identity, "program")},
        .recorder = CHILD_NONE,
    };
    if (assignment->for_ms < 1 || assignment->for_ms > assignment->every_ms ||
        assignment->every_ms > LONGEST_PERIOD_MS || assignment->started_ms < 0 ||
        assignment->started_ms > TIMESTAMP_MAX_MS || !name_is_printable(slice_from_string(assignment->name))) {
        assignment_destroy(assignment);
        return NULL;
    }
    plan_first_run(assignment);
    return assignment;
}

void assignment_destroy(struct assignment *assignment)
{
    if (!assignment)
        return;
    child_deinit(&assignment->recorder);
    spool_draft_deinit(&assignment->draft);
    memory_free(assignment->name);
    memory_free(assignment->target_kind);
    memory_free(assignment->target);
    memory_free(assignment->error);
    memory_free(assignment);
}

void assignment_write(const struct assignment *assignment, struct json *json)
{
    const struct process_identity *identity = &assignment->identity;
    json_begin_object(json, NULL);
    json_string(json, "name", assignment->name);
    json_string(json, "target_kind", assignment->target_kind);
    json_string(json, "target", assignment->target);
    json_integer(json, "every_ms", assignment->every_ms);
    json_integer(json, "for_ms", assignment->for_ms);
    json_integer(json, "rate_hz", assignment->rate_hz);
    json_bool(json, "waits", assignment->waits);
    json_integer(json, "created_ms", assignment->created_ms);
    json_integer(json, "started_ms", assignment->started_ms);
    json_begin_object(json, "lineage");
    json_integer(json, "pid", identity->pid);
    json_integer(json, "start_ticks", identity->start_ticks);
    json_integer(json, "seen_ticks", identity->seen_ticks);
    json_string(json, "boot", identity->boot.text);
    json_string(json, "command", identity->command.text);
    json_string(json, "program", identity->program.text);
    json_end_object(json);
    json_end_object(json);
}

void assignment_advance(struct assignment *assignment)
{
    int64_t every_ns = assignment->every_ms * NS_PER_MS;
    assignment->slot_ns = MAX(assignment->slot_ns, clock_now_ns() - every_ns / 10) + every_ns;
    assignment->due_ns = assignment->slot_ns + jitter_ns(assignment);
}
