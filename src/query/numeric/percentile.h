/* Exact percentiles, without sorting. */
#pragma once

#include "base/macros.h"

/* The rank of a percentile, given in millionths, among `count` values. */
static inline size_t percentile_rank(size_t count, uint32_t millionths)
{
    uint64_t needed = ((uint64_t)count * millionths + 999999) / 1000000;
    return needed ? (size_t)needed - 1 : 0;
}

/* Moves the value of this rank, from 0, to its place, with none larger before it and none smaller after. Returns it. */
int64_t select_rank(int64_t *values, size_t count, size_t rank);
