/* Searching, ordering and grouping the items of arrays. These are macros so that the tests in them are inlined. */
#pragma once

#include "base/u64_map.h"
#include "base/vector.h"

/* Binary search: the first index from `low` for which `is_before` is false, or `high`. That is an expression in `at`,
 * and never becomes true again after it was false. */
#define partition_point(at, low, high, is_before)                                                                      \
    ({                                                                                                                 \
        size_t low_ = (low), high_ = (high);                                                                           \
        while (low_ < high_) {                                                                                         \
            size_t at = low_ + (high_ - low_) / 2;                                                                     \
            if (is_before)                                                                                             \
                low_ = at + 1;                                                                                         \
            else                                                                                                       \
                high_ = at;                                                                                            \
        }                                                                                                              \
        low_;                                                                                                          \
    })

/* For items that mostly come in order already. */
#define vector_sort_if_needed(vector, compare)                                                                         \
    do {                                                                                                               \
        size_t next_ = 1;                                                                                              \
        while (next_ < (vector)->count && compare(&(vector)->items[next_ - 1], &(vector)->items[next_]) <= 0)          \
            next_++;                                                                                                   \
        if (next_ < (vector)->count)                                                                                   \
            vector_sort(vector, compare);                                                                              \
    } while (0)

#define vector_reverse(vector)                                                                                         \
    do {                                                                                                               \
        for (size_t low_ = 0, high_ = (vector)->count; low_ + 1 < high_; low_++, high_--) {                            \
            __typeof__(*(vector)->items) swapped_ = (vector)->items[low_];                                             \
            (vector)->items[low_] = (vector)->items[high_ - 1];                                                        \
            (vector)->items[high_ - 1] = swapped_;                                                                     \
        }                                                                                                              \
    } while (0)

/* The first `id` that was offered for this key. Ids are not 0. */
static inline uint32_t first_with_key(struct u64_map *firsts, uint64_t key, uint32_t id)
{
    struct u64_entry *first = u64_map_insert(firsts, key);
    return (uint32_t)(first->value = first->value ?: id);
}

/* Points at the item that `key` stands for. For a new key, the last argument is evaluated and pushed first; it must not
 * add to `indexes`, the u64_map that holds each key's index plus 1. */
#define vector_intern(vector, indexes, key, ...)                                                                       \
    ({                                                                                                                 \
        struct u64_entry *entry_ = u64_map_insert(indexes, key);                                                       \
        if (!entry_->value) {                                                                                          \
            vector_push(vector, __VA_ARGS__);                                                                          \
            entry_->value = (vector)->count;                                                                           \
        }                                                                                                              \
        if (!(vector)->items) /* for the static analyzer */                                                            \
            __builtin_unreachable();                                                                                   \
        &(vector)->items[entry_->value - 1];                                                                           \
    })
