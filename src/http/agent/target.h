/* From a schedule's target to the recorder's option. The server only ever names a target: what runs on this machine is
 * sear's recorder, or a resolver that the agent's own options list, with no argument from the server. */
#pragma once

#include "http/agent/assignment.h"

/* `resolvers` holds NAME=PATH. Appends one argument, such as --pid=12,34. */
struct error *target_resolve(struct assignment *assignment, const string_vector *resolvers, struct buffer *option)
    MUST_CHECK;

/* Refuses a resolver that is misspelt, or cannot be run. */
struct error *target_check_resolvers(const string_vector *resolvers) MUST_CHECK;
