/* The answers to the page's questions. A new one is a function of this type and a row in methods.inc. */
#pragma once

#include "render/json/json.h"
#include "workspace.h"

/* Writes the members of a JSON object, for the selection that the request carries. */
typedef struct error *method(struct result *result, const struct request *request, struct json *json);

#define METHOD(name, function) method function;
#include "methods.inc"
#undef METHOD

/* Across a timeline's track. */
enum { MAX_BUCKETS = 4096 };

/* Of a table's `total` rows, those that the request asks for with "first" and "count". */
struct row_window {
    size_t first, end;
};

/* Writes "count" and "first", and begins the array "rows", which the caller fills and ends. */
struct row_window begin_rows(const struct request *request, size_t total, struct json *json);

/* A function's full name if the request has "fullNames", else its short one. */
static inline const char *shown_name(const struct query *query, const struct request *request, function_id function)
{
    return request_flag(request, "fullNames") ? query_function_name(query, function)
                                              : query_function_short_name(query, function);
}
