/* The addresses of the sampled blocks that are still held: a bit for every 8 bytes, in a tree that is made on demand.
 * So the free of any other block costs three loads. It takes no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A branch covers 4 GiB, and a leaf 8 MiB. */
enum { SET_BRANCH_BITS = 32, SET_LEAF_BITS = 23, SET_BRANCH_COUNT = 1 << 16 };

extern void *sampled_set_branches[SET_BRANCH_COUNT] __attribute__((visibility("hidden")));

static inline void **sampled_set_branch(uint64_t address)
{
    return &sampled_set_branches[(address >> SET_BRANCH_BITS) % SET_BRANCH_COUNT];
}

static inline void **sampled_set_leaf(void **branch, uint64_t address)
{
    return &branch[(uint32_t)address >> SET_LEAF_BITS];
}

static inline uint64_t *sampled_set_word(uint64_t *leaf, uint64_t address)
{
    return &leaf[address % (1 << SET_LEAF_BITS) / 8 / 64];
}

static inline uint64_t sampled_set_bit(uint64_t address)
{
    return UINT64_C(1) << (address / 8 % 64);
}

static inline bool sampled_set_has(uint64_t address)
{
    void **branch = __atomic_load_n(sampled_set_branch(address), __ATOMIC_ACQUIRE);
    uint64_t *leaf = branch ? __atomic_load_n(sampled_set_leaf(branch, address), __ATOMIC_ACQUIRE) : 0;
    return leaf && (__atomic_load_n(sampled_set_word(leaf, address), __ATOMIC_RELAXED) & sampled_set_bit(address));
}

/* False if there is no memory for it. */
bool sampled_set_add(uint64_t address);

/* It must be in the set. */
void sampled_set_remove(uint64_t address);
