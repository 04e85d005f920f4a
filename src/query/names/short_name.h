/* Names for people: `std::vector<>::push_back`. */
#pragma once

#include "base/buffer.h"

/* Appends `name` without template arguments, parameter lists, ABI tags, and anonymous and ABI namespaces (__cxx11).
 * Other names pass unchanged. query_function_short_name() caches this. */
void short_name_append(struct buffer *out, struct slice name);
