/* JSON that has been read. A lookup never fails: what is missing, or asked of the wrong type, is null. */
#pragma once

#include "base/decimal.h"
#include "base/error.h"

enum json_type { JSON_NULL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/* true and false are the numbers 1 and 0. */
struct json_value {
    uint16_t type; /* enum json_type */
    int16_t exponent;
    uint32_t size; /* bytes of text, or items */
    union {
        int64_t digits;
        const char *text;
        /* An object's are key, value, key, ... Before the first lies the opening bracket's place: its line in `size`,
         * and its offset in `digits`. */
        const struct json_value *items;
    };
};

const struct json_value *json_member(const struct json_value *object, const char *key) __attribute__((returns_nonnull));
const struct json_value *json_item(const struct json_value *array, uint64_t index) __attribute__((returns_nonnull));

static inline size_t json_length(const struct json_value *array)
{
    return array->type == JSON_ARRAY ? array->size : 0;
}

static inline bool json_has(const struct json_value *object, const char *key)
{
    return json_member(object, key)->type != JSON_NULL;
}

/* Empty unless it is a string. */
static inline struct slice json_as_text(const struct json_value *value)
{
    return value->type == JSON_STRING ? (struct slice){value->text, value->size} : SLICE("");
}

/* Both also take a number that is written as a string. */
bool json_as_decimal(const struct json_value *value, struct decimal *number);
int64_t json_as_integer(const struct json_value *value, int64_t otherwise);

/* The hash-table key of an id, which may be a number, that number in a string, or any other text. */
uint64_t json_as_key(const struct json_value *id);

static inline struct slice json_member_text(const struct json_value *object, const char *key)
{
    return json_as_text(json_member(object, key));
}

static inline int64_t json_member_integer(const struct json_value *object, const char *key, int64_t otherwise)
{
    return json_as_integer(json_member(object, key), otherwise);
}

/* A time, which 10 to the power of `places` turns into nanoseconds. False beyond PROFILE_MAX_TIME_NS. */
bool json_as_time(const struct json_value *value, int places, int64_t *time_ns);

/* Moves a time by another, and stops at that same bound. */
int64_t json_time_add(int64_t time_ns, int64_t step_ns);

/* Puts the line and offset at which `container`, an array or object, opens before an error's message. Passes NULL
 * through. */
struct error *json_locate(const struct json_value *container, struct error *error);
#define json_error(container, ...) json_locate(container, error_create(ERROR_BAD_INPUT, __VA_ARGS__))
