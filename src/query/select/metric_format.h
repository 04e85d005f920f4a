/* A metric's values for people. */
#pragma once

#include "base/number_format.h"
#include "query/select/metric.h"

/* A duration or a size, by the unit. Any other unit is left out, and the number is exact. */
static inline struct formatted format_value(int64_t value, const char *unit, unsigned scale)
{
    enum quantity quantity = strcmp(unit, UNIT_NANOSECONDS) == 0 ? QUANTITY_NANOSECONDS
                             : strcmp(unit, UNIT_BYTES) == 0     ? QUANTITY_BYTES
                                                                 : QUANTITY_COUNT;
    return format_scaled(value, quantity, scale);
}

static inline struct formatted format_metric(const struct query_metric *metric, int64_t value)
{
    return format_value(value, metric->unit, metric->scale);
}
