#include "http/common/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

static bool parse_calendar(const char *text, int64_t *time_ms)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &fields);
    int64_t fraction_ms = 0;
    if (rest && *rest) {
        rest = strptime(rest, "T%H:%M:%S", &fields);
        if (rest && *rest == '.')
            for (int64_t place = 100; isdigit((unsigned char)*++rest); place /= 10)
                fraction_ms += (*rest - '0') * place;
        rest = rest ? strptime(rest, "%z", &fields) : NULL;
    }
    int64_t offset = fields.tm_gmtoff;
    *time_ms = (timegm(&fields) - offset) * 1000 + fraction_ms;
    return rest && !*rest;
}

static bool parse(const char *text, int64_t *time_ms)
{
    uint64_t number;
    if (slice_to_u64(slice_from_string(text), 10, &number)) {
        *time_ms = (int64_t)number;
        return true;
    }
    if (*text != '-' && strcmp(text, "now") != 0)
        return parse_calendar(text, time_ms);
    int64_t ago_ns = 0;
    struct error *error = *text == '-' ? duration_parse(slice_from_string(text + 1), 0, &ago_ns) : NULL;
    bool is_valid = !error;
    error_destroy(error);
    *time_ms = MAX(timestamp_now_ms() - ago_ns / NS_PER_MS, 0);
    return is_valid;
}

struct error *timestamp_parse(const char *text, int64_t *time_ms)
{
    if (parse(text, time_ms) && *time_ms >= 0 && *time_ms <= TIMESTAMP_MAX_MS)
        return NULL;
    return error_advise(error_create(ERROR_USAGE, "'%s' is not a time", text),
                        "Give Unix milliseconds, 2030-01-31T12:00:00Z, now, or a time ago such as -24h.");
}

struct formatted timestamp_format(int64_t time_ms)
{
    struct formatted result = {""};
    time_t seconds = time_ms / 1000;
    struct tm fields;
    if (gmtime_r(&seconds, &fields))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S UTC", &fields);
    return result;
}

struct formatted period_format(int64_t period_ms)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};
    size_t unit = 0;
    while (period_ms % units[unit].ms)
        unit++;
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%s", period_ms / units[unit].ms, units[unit].name);
    return result;
}
