/* The argument of a transform: one pattern, or several joined by ';'. */
#pragma once

#include "query/select/query.h"

struct call_path {
    bool anchored;        /* it began with ';' */
    u32_vector functions; /* those of each step in turn, sorted */
    u32_vector step_ends;
};

struct error *call_path_parse(struct call_path *path, const struct query *query, const char *text) MUST_CHECK;
void call_path_deinit(struct call_path *path);

bool call_path_step_has(const struct call_path *path, size_t step, function_id function);
