/* A question from the page: its method and then pairs of key and value, each ended by a NUL. Keys that start with "--"
 * are selecting options, as on the command line; a flag's value is empty. */
#pragma once

#include "query/select/selection.h"

struct request {
    const char *method;
    struct slice pairs;
};

/* `bytes` ends with a NUL, and must outlive the request. */
struct request request_parse(struct slice bytes);

/* Takes pairs from `rest`, a copy of a request, up to the next with `key`. Returns its value, or NULL at the end. */
const char *request_next(struct request *rest, const char *key);

/* The first value of `key`: "", 0 or false if there is none. */
const char *request_text(const struct request *request, const char *key);
double request_number(const struct request *request, const char *key);
bool request_flag(const struct request *request, const char *key);

/* A number brought within 0 and `limit`. */
uint32_t request_count(const struct request *request, const char *key, uint32_t limit);

struct error *request_selection(const struct request *request, struct selection *selection) MUST_CHECK;
