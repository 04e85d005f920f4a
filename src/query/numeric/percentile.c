#include "query/numeric/percentile.h"

#include "base/hash.h"

/* Quickselect with Hoare's partition, which stays linear where many values are equal. Pivots come from a hash, so that
 * sorted input is no worse than any other. */
int64_t select_rank(int64_t *values, size_t count, size_t rank)
{
    for (size_t low = 0, high = count - 1, round = 1; low < high; round++) {
        int64_t pivot = values[low + (size_t)(hash_u64(round) % (high - low))];
        size_t left = low - 1, right = high + 1;
        for (;;) {
            while (values[++left] < pivot)
                continue;
            while (values[--right] > pivot)
                continue;
            if (left >= right)
                break;
            int64_t swapped = values[left];
            values[left] = values[right];
            values[right] = swapped;
        }
        if (rank <= right)
            high = right;
        else
            low = right + 1;
    }
    return values[rank];
}
