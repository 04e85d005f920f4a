#include "http/agent/assignment.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "http/common/names.h"
#include "http/common/timestamp.h"

/* A new schedule should show a result soon. */
#define FIRST_JITTER_NS NS_PER_SECOND

#define LONGEST_PERIOD_MS (INT64_C(1) << 40)

enum { RESOLVER_SECONDS = 10, RESOLVER_OUTPUT_LIMIT = 1 << 20 };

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

struct error *resolvers_check(const string_vector *resolvers)
{
    vector_for_each (resolver, resolvers) {
        const char *equals = strchr(*resolver, '=');
        if (!equals || equals == *resolver)
            return error_create(ERROR_USAGE, "--resolver: '%s' is not NAME=PATH", *resolver);
        if (access(equals + 1, X_OK) != 0)
            return error_from_system(errno, "--resolver: cannot run %s", equals + 1);
    }
    return NULL;
}

static struct error *run_resolver(const char *path, struct buffer *output)
{
    CLEANUP(fd_close) int fd = memfd_create("resolver", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_system(errno, "cannot run %s", path);
    CLEANUP(child_deinit) struct child child = CHILD_NONE;
    TRY(child_start(&child, (const char *const[]){path, NULL}, fd, RESOLVER_OUTPUT_LIMIT));
    if (!child_wait(&child, RESOLVER_SECONDS * NS_PER_SECOND))
        return error_create(ERROR_FAILED, "it ran past its limit of %d s", RESOLVER_SECONDS);
    TRY(child_result(&child, "it"));
    int code = lseek(fd, 0, SEEK_SET) < 0 ? errno : fd_read_all(fd, RESOLVER_OUTPUT_LIMIT, output);
    return code ? error_from_system(code, "cannot read its output") : NULL;
}

/* What it printed is not quoted in an error, which goes to the server. */
static struct error *read_resolution(struct slice text, struct buffer *option)
{
    if (slice_starts_with(text, "/") && !slice_find(text, "\n")) {
        buffer_printf(option, "--cgroup=%.*s", SLICE_ARGUMENTS(text));
        return NULL;
    }
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (!isdigit(byte) && !isspace(byte) && byte != ',')
            return error_create(ERROR_FAILED, "it printed neither process ids nor a cgroup's path");
        if (isdigit(byte) && (!at || !isdigit((unsigned char)text.data[at - 1])))
            buffer_append_string(option, count++ ? "," : "--pid=");
        if (isdigit(byte))
            buffer_append_char(option, (char)byte);
    }
    return count ? NULL : error_create(ERROR_FAILED, "it found no process");
}

static struct error *ask_resolver(const char *name, const string_vector *resolvers, struct buffer *option)
{
    vector_for_each (resolver, resolvers) {
        const char *equals = strchr(*resolver, '=');
        if (!slice_is(slice_between(*resolver, equals), name))
            continue;
        CLEANUP(buffer_deinit) struct buffer output = {0};
        struct error *error = run_resolver(equals + 1, &output);
        return error_wrap(error ?: read_resolution(slice_trim(buffer_slice(&output)), option), "the resolver '%s'",
                          name);
    }
    return error_create(ERROR_FAILED, "this agent has no resolver '%s'; start it with --resolver NAME=PATH", name);
}

struct error *assignment_resolve_target(struct assignment *assignment, const string_vector *resolvers,
                                        struct buffer *option)
{
    struct slice kind = slice_from_string(assignment->target_kind);
    uint64_t pid;
    if (slice_is(kind, "resolver"))
        return ask_resolver(assignment->target, resolvers, option);
    if (slice_is(kind, "pid") && slice_to_u64(slice_from_string(assignment->target), 10, &pid) && pid <= INT32_MAX) {
        TRY(process_identity_follow(&assignment->identity, (uint32_t)pid));
        buffer_printf(option, "--pid=%" PRId64, assignment->identity.pid);
    } else if (slice_is(kind, "process")) {
        CLEANUP(vector_deinit) u32_vector pids = {0};
        TRY(processes_match(assignment->target, &pids));
        vector_for_each (each, &pids)
            buffer_printf(option, "%s%u", each == pids.items ? "--pid=" : ",", *each);
    } else if (slice_is(kind, "cgroup")) {
        buffer_printf(option, "--cgroup=%s", assignment->target);
    } else if (slice_is(kind, "all")) {
        buffer_append_string(option, "--all");
    } else {
        return error_create(ERROR_UNSUPPORTED, "this agent cannot record a target of the kind '%s'", kind.data);
    }
    return NULL;
}
