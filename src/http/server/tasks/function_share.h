/* What one function costs in each of many profiles, computed in the sandbox. */
#pragma once

#include "http/server/store/profiles.h"
#include "http/server/tasks/sandbox.h"

/* Writes the array "points" into an open object, with an item for each profile that has the metric (NULL for each one's
 * default). `pattern` is as query/select/pattern.h takes it. It is an error if no profile has that function. */
struct error *function_share_write(const struct sandbox *sandbox, struct store *store, const profile_list *profiles,
                                   const char *pattern, const char *metric, struct json *json) MUST_CHECK;
