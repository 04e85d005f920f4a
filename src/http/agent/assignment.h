/* A schedule as one agent carries it out. */
#pragma once

#include "http/agent/child.h"
#include "http/agent/processes.h"
#include "http/agent/spool.h"
#include "http/common/json_text.h"
#include "render/json/json.h"

struct assignment {
    /* From the server. A schedule never changes, so its name and `created_ms` identify it. */
    char *name, *target_kind, *target;
    int64_t every_ms, for_ms, rate_hz, waits, created_ms;

    int64_t slot_ns, due_ns; /* the next run's place in the cadence, and that with its jitter */
    int64_t started_ms;      /* of the last run that began */
    int64_t ended_ms;        /* of the last that ended, and its error */
    char *error;
    struct process_identity identity;

    /* While it records. */
    struct child recorder;
    struct spool_draft draft;
    int64_t give_up_ns;
};

/* From the server's JSON, or from what assignment_write() wrote. NULL if it makes no sense. */
struct assignment *assignment_create(const struct json_value *object);

/* Ends its recording, if any, and discards that. */
void assignment_destroy(struct assignment *assignment);

void assignment_write(const struct assignment *assignment, struct json *json);

/* Moves to the next slot. Slots that were missed are not made up for. */
void assignment_advance(struct assignment *assignment);

/* Appends the recorder's option for the target, such as --pid=12,34. The server only ever names a target: what runs on
 * this machine is sear's recorder, or one of the agent's own `resolvers`, NAME=PATH, with no argument from the server.
 */
struct error *assignment_resolve_target(struct assignment *assignment, const string_vector *resolvers,
                                        struct buffer *option) MUST_CHECK;

/* Refuses a resolver that is misspelt, or cannot be run. */
struct error *resolvers_check(const string_vector *resolvers) MUST_CHECK;
