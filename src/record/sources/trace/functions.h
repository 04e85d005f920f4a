/* From what follows --function to the functions that it means. */
#pragma once

#include "record/sources/trace/binaries.h"

/* Those of one display name: overloads, clones and static namesakes are traced as one. All zeros is none. */
struct traced_function {
    char *name;
    struct traced_binary *binary;
    address_range_vector entries;
};

typedef VECTOR(struct traced_function) function_list;

/* `typed` is F or FILE:F. F is a linkage or display name, its short form, a `::` suffix or /REGEX/. The first file with
 * the closest kind of match has them all. One that is unknown, ambiguous or cannot be probed is an error that says why.
 */
struct error *functions_find(binary_list *binaries, const struct debug_search *search, const char *typed,
                             function_list *found) MUST_CHECK;

void traced_function_deinit(struct traced_function *function);
