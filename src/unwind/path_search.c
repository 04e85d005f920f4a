#include "unwind/path_search.h"

#include <string.h>

enum { MAX_OFFSET = 1 << 30 };

struct tracked_value tracked_value_plus(struct tracked_value value, int64_t offset)
{
    offset += value.offset;
    if (!value.origin || value.is_loaded || offset > MAX_OFFSET || offset < -MAX_OFFSET)
        return UNKNOWN_VALUE;
    return (struct tracked_value){(int32_t)offset, value.origin};
}

static bool is_at(const struct stored_value *stored, struct tracked_value address)
{
    return tracked_value_is(stored->address, address.origin) && stored->address.offset == address.offset;
}

struct tracked_value stack_state_load(const struct stack_state *state, struct tracked_value address)
{
    if (!tracked_value_is(address, ORIGIN_SP) && !tracked_value_is(address, ORIGIN_FP))
        return UNKNOWN_VALUE;
    if (is_at(&state->stored_link, address))
        return state->stored_link.value;
    if (is_at(&state->stored_fp, address))
        return state->stored_fp.value;
    if (address.origin == ORIGIN_SP && address.offset < 0) /* it was not on the stack at the outset */
        return UNKNOWN_VALUE;
    return (struct tracked_value){address.offset, address.origin, true};
}

bool stack_state_add_stored(struct cfi_rule *rule, unsigned number, enum origin origin,
                            const struct stored_value *stored, int32_t cfa)
{
    bool is_stored = tracked_value_is(stored->value, origin) && !stored->value.offset &&
                     tracked_value_is(stored->address, ORIGIN_SP) && stored->address.offset < 0;
    if (is_stored)
        rule_add(rule, number, SAVED_AT_OFFSET, stored->address.offset - cfa);
    return is_stored;
}

static bool fetch(struct path_search *search)
{
    if (!search->budget)
        return false;
    search->budget--;
    return search->decode(search);
}

bool path_search_start(struct path_search *search, struct code_reader *reader, bool decode(struct path_search *),
                       uint64_t address, unsigned budget)
{
    search->reader = reader;
    search->decode = decode;
    search->budget = budget;
    search->has_word_instructions = false;
    search->path = (struct code_path){address, STACK_STATE_AT_OUTSET};
    search->pending_count = 0;
    memset(search->visited, 0, sizeof search->visited);
    return fetch(search);
}

bool path_search_advance(struct path_search *search, size_t length)
{
    search->path.address += length;
    return fetch(search) || path_search_backtrack(search);
}

bool path_search_backtrack(struct path_search *search)
{
    while (search->pending_count) {
        search->path = search->pending[--search->pending_count];
        if (fetch(search))
            return true;
    }
    return false;
}

bool path_search_branch(struct path_search *search, uint64_t address)
{
    /* By its number, an instruction has a slot to itself within 4 KiB, wherever the code is loaded. */
    uint64_t key = search->has_word_instructions ? address / 4 : address ^ address >> 10;
    uint32_t *slot = &search->visited[key % VISITED_SLOTS];
    if (*slot == (uint32_t)address || search->pending_count == MAX_PENDING_PATHS)
        return false;
    *slot = (uint32_t)address;
    struct code_path *path = &search->pending[search->pending_count++];
    *path = search->path;
    path->address = address;
    return true;
}

void path_search_branch_last(struct path_search *search, uint64_t address)
{
    if (!path_search_branch(search, address))
        return;
    struct code_path newest = search->pending[search->pending_count - 1];
    memmove(search->pending + 1, search->pending, (search->pending_count - 1) * sizeof newest);
    search->pending[0] = newest;
}
