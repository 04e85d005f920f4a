#include "formats/import/json/json_value.h"

#include <inttypes.h>

#include "base/hash.h"
#include "profile/metric.h"
#include "query/numeric/saturating.h"

static const struct json_value null_value = {JSON_NULL};

const struct json_value *json_member(const struct json_value *object, const char *key)
{
    if (object->type != JSON_OBJECT)
        return &null_value;
    struct slice wanted = slice_from_string(key);
    for (size_t at = 0; at < object->size; at += 2)
        if (slice_equals(json_as_text(&object->items[at]), wanted))
            return &object->items[at + 1];
    return &null_value;
}

const struct json_value *json_item(const struct json_value *array, uint64_t index)
{
    return index < json_length(array) ? &array->items[index] : &null_value;
}

bool json_as_decimal(const struct json_value *value, struct decimal *number)
{
    if (value->type == JSON_NUMBER)
        *number = (struct decimal){value->digits, value->exponent};
    return value->type == JSON_NUMBER || (value->type == JSON_STRING && decimal_parse(json_as_text(value), number));
}

static bool json_as_shifted(const struct json_value *value, int places, int64_t *integer)
{
    struct decimal number;
    return json_as_decimal(value, &number) && decimal_round(decimal_shift(number, places), integer);
}

int64_t json_as_integer(const struct json_value *value, int64_t otherwise)
{
    if (value->type == JSON_NUMBER && !value->exponent)
        return value->digits;
    int64_t integer;
    return json_as_shifted(value, 0, &integer) ? integer : otherwise;
}

uint64_t json_as_key(const struct json_value *id)
{
    int64_t number = 0;
    struct slice text = json_as_text(id);
    return json_as_shifted(id, 0, &number) || !text.size ? (uint64_t)number : hash_bytes(text.data, text.size);
}

bool json_as_time(const struct json_value *value, int places, int64_t *time_ns)
{
    int64_t time;
    if (!json_as_shifted(value, places, &time) || time < -PROFILE_MAX_TIME_NS || time > PROFILE_MAX_TIME_NS)
        return false;
    *time_ns = time;
    return true;
}

int64_t json_time_add(int64_t time_ns, int64_t step_ns)
{
    time_ns = saturating_add(time_ns, step_ns);
    return MAX(-PROFILE_MAX_TIME_NS, MIN(PROFILE_MAX_TIME_NS, time_ns));
}

struct error *json_locate(const struct json_value *container, struct error *error)
{
    if (!error || container->type < JSON_ARRAY)
        return error;
    const struct json_value *place = container->items - 1;
    return error_wrap(error, "line %" PRIu32 ", offset %" PRId64, place->size, place->digits);
}
