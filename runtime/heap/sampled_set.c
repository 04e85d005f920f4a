#include "runtime/heap/sampled_set.h"

#include "runtime/calls.h"

enum { BRANCH_SIZE = sizeof(void *) << (SET_BRANCH_BITS - SET_LEAF_BITS), LEAF_SIZE = (1 << SET_LEAF_BITS) / 8 / 8 };

void *sampled_set_branches[SET_BRANCH_COUNT];

static void *find_or_make(void **place, size_t size)
{
    void *known = __atomic_load_n(place, __ATOMIC_ACQUIRE), *fresh = known ? NULL : call_map(size);
    if (!fresh)
        return known;
    if (__atomic_compare_exchange_n(place, &known, fresh, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return fresh;
    CALL(CALL_UNMAP, (long)fresh, (long)size);
    return known;
}

static uint64_t *find_word(uint64_t address)
{
    void **branch = find_or_make(sampled_set_branch(address), BRANCH_SIZE);
    uint64_t *leaf = branch ? find_or_make(sampled_set_leaf(branch, address), LEAF_SIZE) : NULL;
    return leaf ? sampled_set_word(leaf, address) : NULL;
}

bool sampled_set_add(uint64_t address)
{
    uint64_t *word = find_word(address);
    if (word)
        __atomic_fetch_or(word, sampled_set_bit(address), __ATOMIC_RELAXED);
    return word;
}

void sampled_set_remove(uint64_t address)
{
    __atomic_fetch_and(find_word(address), ~sampled_set_bit(address), __ATOMIC_RELAXED);
}
