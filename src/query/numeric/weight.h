/* What rows add up to: their values, and the samples that they stand for. */
#pragma once

#include "base/macros.h"

struct weight {
    int64_t value;
    uint64_t samples;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->value += more.value;
    sum->samples += more.samples;
}

static inline struct weight weight_minus(struct weight a, struct weight b)
{
    return (struct weight){a.value - b.value, a.samples - b.samples};
}

static inline bool weight_is_zero(struct weight weight)
{
    return !(weight.value | (int64_t)weight.samples);
}
