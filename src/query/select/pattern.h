/* Naming functions. A pattern is, in order of preference: a display name or a linkage name; a short name; a suffix
 * after "::" that only one short name has; or /POSIX EXTENDED REGEX/. NAME@MODULE and NAME@FILE tell namesakes apart.
 * Transforms also take a call path, "A;B;F", or ";F" for F as a root. */
#pragma once

#include "query/select/query.h"

/* All zeros is an empty set. */
struct function_set {
    u32_vector ids; /* as query_function_id() gives them */
    bool *members;  /* by such an id */
};

void function_set_deinit(struct function_set *set);
void function_set_add(struct function_set *set, const struct query *query, function_id function);

static inline bool function_set_has(const struct function_set *set, function_id function)
{
    return set->members && set->members[function];
}

/* Adds the functions that `pattern` names: several for overloads, template instances or a regex. It looks at the whole
 * profile, selected or not. No match, or an ambiguous one, is an error that lists candidates. */
struct error *query_find_functions(const struct query *query, const char *pattern, struct function_set *set) MUST_CHECK;

/* The same, appended to a list, perhaps more than once each. */
struct error *query_resolve_pattern(const struct query *query, struct slice pattern, u32_vector *ids) MUST_CHECK;

/* For a search box: adds the functions whose names contain `text`, ignoring case, or match /REGEX/. Only a bad regex is
 * an error. */
struct error *query_search_functions(const struct query *query, const char *text, struct function_set *set) MUST_CHECK;

/* Appends the shortest pattern that names this function and no other. */
void query_append_pattern(const struct query *query, function_id function, struct buffer *out);
