#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "options/options.h"

#define DEFINE_STORE(name)                                                                                             \
    struct error *name(UNUSED const struct option_spec *option, UNUSED const char *value, UNUSED void *field)

DEFINE_STORE(option_store_true)
{
    *(bool *)field = true;
    return NULL;
}

DEFINE_STORE(option_store_false)
{
    *(bool *)field = false;
    return NULL;
}

DEFINE_STORE(option_store_string)
{
    *(const char **)field = value ?: "";
    return NULL;
}

DEFINE_STORE(option_store_strings)
{
    vector_push((string_vector *)field, value);
    return NULL;
}

DEFINE_STORE(option_store_integer)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(value, &end, 10);
    if (end == value || *end)
        return error_create(ERROR_USAGE, "'%s' is not a whole number", value);
    int64_t maximum = option->maximum || option->minimum < 0 ? option->maximum : INT64_MAX;
    if (number < option->minimum)
        return error_create(ERROR_USAGE, "%s is below the minimum, %" PRId64, value, option->minimum);
    if (number > maximum || errno)
        return error_create(ERROR_USAGE, "%s is above the maximum, %" PRId64, value, maximum);
    *(int64_t *)field = number;
    return NULL;
}

DEFINE_STORE(option_store_number)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !isfinite(number))
        return error_create(ERROR_USAGE, "'%s' is not a number", value);
    *(double *)field = number;
    return NULL;
}

DEFINE_STORE(option_store_choice)
{
    for (int index = 0; value && option->choices[index]; index++)
        if (strcmp(option->choices[index], value) == 0)
            *(int *)field = index;
    return NULL;
}

static struct error *store_time(const struct option_spec *option, const char *value, int64_t bare_unit_ns,
                                int64_t *field)
{
    TRY(duration_parse(slice_from_string(value), bare_unit_ns, field));
    return *field < option->minimum ? error_create(ERROR_USAGE, "the duration must be above 0") : NULL;
}

DEFINE_STORE(option_store_duration)
{
    return store_time(option, value, 0, field);
}

DEFINE_STORE(option_store_seconds)
{
    return store_time(option, value, NS_PER_SECOND, field);
}

DEFINE_STORE(option_store_size)
{
    return size_parse(slice_from_string(value), field);
}

DEFINE_STORE(option_store_nothing)
{
    return NULL;
}
