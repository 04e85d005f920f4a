/* Sums by key, and the largest of them. All zeros is an empty tally. */
#pragma once

#include "base/memory.h"
#include "base/u64_map.h"

struct tally {
    struct u64_map sums;
};

struct tallied {
    uint64_t key;
    int64_t value;
};

static inline void tally_deinit(struct tally *tally)
{
    u64_map_deinit(&tally->sums);
}

static inline void tally_add(struct tally *tally, uint64_t key, int64_t value)
{
    u64_map_insert(&tally->sums, key)->value += (uint64_t)value;
}

/* Fills `top` with the largest sums above 0, and then with zeros. Of equal sums, the lower key comes first. */
static inline void tally_top(const struct tally *tally, struct tallied *top, size_t count)
{
    for (size_t i = 0; i < count; i++)
        top[i] = (struct tallied){0};
    u64_map_for_each (entry, &tally->sums) {
        struct tallied offer = {entry->key, (int64_t)entry->value};
        for (size_t i = 0; i < count && offer.value > 0; i++) {
            struct tallied held = top[i];
            if (offer.value > held.value || (offer.value == held.value && offer.key < held.key)) {
                top[i] = offer;
                offer = held;
            }
        }
    }
}

static inline struct tallied tally_largest(const struct tally *tally)
{
    struct tallied largest;
    tally_top(tally, &largest, 1);
    return largest;
}
