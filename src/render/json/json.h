/* A JSON writer, of any depth. It places the commas; the caller keeps the nesting right.
 *
 *     struct json json = {.out = &buffer};
 *     json_begin_object(&json, NULL);
 *     json_string(&json, "name", name);
 *     json_end_object(&json);
 *
 * `key` is NULL for the top value and inside an array. Invalid UTF-8 becomes U+FFFD, and characters that could act on a
 * terminal are escaped. To stream, write out the buffer and set its size to 0 between any two calls. */
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool for_html; /* also escape <, > and &, so that it can stand in a script element */
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text); /* NULL is "" */
void json_slice(struct json *json, const char *key, struct slice text);
void json_integer(struct json *json, const char *key, int64_t value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/* `value` divided by 10 to the power of `scale`, exactly. */
void json_decimal(struct json *json, const char *key, int64_t value, unsigned scale);

/* With enough digits to read back the same; null unless it is finite. */
void json_number(struct json *json, const char *key, double value);

/* Starts a value that the caller appends to `out` itself. */
void json_begin_raw(struct json *json, const char *key);
